"""Puts the simulated files into a workspace, as feeds would."""

import tempfile
from itertools import count
from pathlib import Path

import pandas as pd

from rarecast.demo.simulators import SIMULATORS, UNLABELLED_EVERY
from rarecast.errors import SettingsError
from rarecast.files import write_text
from rarecast.stages.adding import list_table
from rarecast.tables.reading import read_cells
from rarecast.validation.drafting import draft_settings
from rarecast.validation.table_file import table_file
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table, Workspace
from rarecast.workspace.receiving import cache_data

_HISTORY = "simulated-history.csv"
_MARK = "Simulated data for the demo: no value comes from a real plant, bank or patient."


def set_up(workspace: Workspace) -> None:
    """Add the three tables, or only write their histories where they are listed already."""
    with locked(workspace, "workspace"), tempfile.TemporaryDirectory() as scratch:
        for name, simulator in SIMULATORS.items():
            table = Table(workspace, name)
            if name not in workspace.table_names():
                _write(history := Path(scratch) / _HISTORY, simulator.rows(0, False))
                draft = draft_settings(read_cells(history), simulator.wishes)
                list_table(table, history, table_file(draft.settings, _MARK))
            elif _is_simulated(table) and not (table.data / _HISTORY).exists():
                _write(table.data / _HISTORY, simulator.rows(0, False))
        cache_data(workspace)


def next_day(workspace: Workspace, drift: bool) -> list[str]:
    """A day's labelled rows, others to be scored, and the day before's late labels."""
    tables = [table for table in workspace.tables() if _is_simulated(table)]
    if not tables:
        raise SettingsError("This workspace has no demo tables. Run `rarecast init DIR --demo`.")
    written = []
    with locked(workspace, "workspace"):
        for table in tables:
            simulator = SIMULATORS[table.name]
            label, key = simulator.wishes.label, simulator.wishes.id
            day = next(day for day in count(1) if not _path(table, day, "to-score").exists())
            labelled, unlabelled = _split(simulator.rows(day, drift))
            files = {"labelled": labelled, "to-score": unlabelled.drop(columns=label)}
            if day > 1:
                files = {
                    "late-labels": _split(simulator.rows(day - 1, False))[1][[key, label]]
                } | files
            for kind, rows in files.items():
                _write(path := _path(table, day, kind), rows)
                written.append(table.shown(path))
        cache_data(workspace)
    return written


def _is_simulated(table: Table) -> bool:
    """A user's own table may be called plant, and must get no simulated rows."""
    return table.name in SIMULATORS and _MARK in table.settings.read_text(encoding="utf-8")


def _split(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    return rows[rows.index % UNLABELLED_EVERY > 0], rows[rows.index % UNLABELLED_EVERY == 0]


def _path(table: Table, day: int, kind: str) -> Path:
    return table.data / f"simulated-day{day}-{kind}.csv"


def _write(path: Path, rows: pd.DataFrame) -> None:
    write_text(path, rows.to_csv(index=False, lineterminator="\n"))
