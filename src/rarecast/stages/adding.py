"""Adds a table from its first file."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from rarecast.errors import SettingsError
from rarecast.files import write_text
from rarecast.tables.reading import naming, read_cells
from rarecast.validation.drafting import Wishes, draft_settings
from rarecast.validation.table_file import table_file
from rarecast.workspace.ledger import record_arrivals
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table, is_data_name
from rarecast.workspace.receiving import cache_data, receive
from rarecast.workspace.settings import TableSettings
from rarecast.workspace.yaml_files import append_to_list


@dataclass(frozen=True)
class FirstFile:
    settings: TableSettings
    frame: pd.DataFrame
    events: pd.Series
    notes: list[str]
    header: list[str]  # in the file's order; the frame's columns are grouped by kind


def read_first_file(path: Path, wishes: Wishes) -> FirstFile:
    """The file must pass the checks that its own draft sets for later ones."""
    with naming(path):
        cells = read_cells(path)
        draft = draft_settings(cells, wishes)
        # Loaded late, so that a misspelt option is reported without waiting for it.
        from rarecast.validation.checking import check_cells

        accepted = check_cells(cells, draft.settings)
    notes = draft.notes + accepted.notes
    return FirstFile(draft.settings, accepted.frame, accepted.events, notes, list(cells.columns))


def add_table(table: Table, path: Path, wishes: Wishes) -> FirstFile:
    _require_new(table)
    if not is_data_name(path.name):
        raise SettingsError(f"Runs skip {path.name!r} as hidden or unfinished. Rename it.")
    first = read_first_file(path, wishes)
    heading = f"Settings for {table.name}. Edit them, then run `dvc repro`."
    with locked(table.workspace, "workspace"):
        _require_new(table)
        list_table(table, path, table_file(first.settings, heading))
        cache_data(table.workspace)
    return first


def list_table(table: Table, path: Path, settings_text: str) -> None:
    """params.yaml comes last: until it lists the table, the same command can be run again."""
    if table.settings.exists() and table.settings.read_text(encoding="utf-8") != settings_text:
        raise SettingsError(
            f"{table.shown(table.settings)} exists and would be overwritten. To use it, list "
            f"{table.name} in params.yaml; to draft it anew, delete it."
        )
    receive(table, path)
    record_arrivals(table)
    write_text(table.settings, settings_text)
    append_to_list(table.workspace.params, "tables", table.name)


def _require_new(table: Table) -> None:
    if table.name.lower() in map(str.lower, table.workspace.table_names()):
        raise SettingsError(
            f"There is already a table {table.name!r}. Put further files in "
            f"{table.shown(table.data)}/, or choose another name."
        )
