"""`rarecast features`: today's training table, or an earlier one."""

from pathlib import Path

import pandas as pd

from rarecast.errors import SettingsError
from rarecast.reports.spreadsheet import write_csv
from rarecast.stages.dispatch import run_stage
from rarecast.store.opening import training_table_as_of
from rarecast.store.parts import read_pieces, write_parquet
from rarecast.tables.schema import Schema
from rarecast.tables.spilling import end_to_end, in_pieces
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table
from rarecast.workspace.settings import TableSettings


def export_training_table(table: Table, target: Path, as_of: str | None) -> int:
    """Returns its number of rows."""
    when = None if as_of is None else _moment(as_of, TableSettings.load(table.settings))
    for stage in ("validate", "features"):
        run_stage(stage, table)
    with locked(table.workspace, f"{table.name}.store"):
        rows = end_to_end(
            read_pieces(table.training) if when is None else training_table_as_of(table, when)
        )
    (write_csv if target.suffix.lower() == ".csv" else write_parquet)(target, in_pieces(rows))
    return len(rows)


def _moment(text: str, settings: TableSettings) -> pd.Timestamp:
    """Read as the table's own times are."""
    name = "--as-of"
    order = settings.columns.date.get(str(settings.time), "year-first")
    reading = Schema({name: "date"}, {name: order}, timezone=settings.timezone)
    (when,) = reading.impose(pd.DataFrame({name: [text]})).frame[name]
    if pd.isna(when):
        raise SettingsError(
            f"--as-of {text!r} is no time. Write it as 2026-03-01 or 2026-03-01T18:00."
        )
    return when
