"""Puts the simulated files into a workspace, as feeds would."""

import tempfile
from itertools import count
from pathlib import Path

import pandas as pd

from rarecast.demo.simulators import SIMULATORS, UNLABELLED_EVERY, Simulator
from rarecast.errors import SettingsError
from rarecast.files import write_text
from rarecast.stages.adding import list_table, start_source
from rarecast.stages.sides import drafted_side
from rarecast.tables.reading import read_cells
from rarecast.validation.drafting import Wishes, draft_settings
from rarecast.validation.table_file import table_file
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table, Workspace
from rarecast.workspace.receiving import cache_data
from rarecast.workspace.settings import TableSettings

_HISTORY = "simulated-history.csv"
_MARK = "Simulated data for the demo: no value comes from a real plant, bank or patient."


def set_up(workspace: Workspace) -> None:
    """Add the three tables, or only write their histories where they are listed already."""
    with locked(workspace, "workspace"), tempfile.TemporaryDirectory() as scratch:
        for name, simulator in SIMULATORS.items():
            table = Table(workspace, name)
            if name not in workspace.table_names():
                _add(table, simulator, Path(scratch) / _HISTORY)
            elif _is_simulated(table):
                histories = {side: rows(0) for side, rows in simulator.sides.items()}
                for folder, rows in (histories | {name: simulator.rows(0, False)}).items():
                    if not (path := Table(workspace, folder).data / _HISTORY).exists():
                        _write(path, rows)
        cache_data(workspace)


def _add(table: Table, simulator: Simulator, history: Path) -> None:
    _write(history, simulator.rows(0, False))
    draft = draft_settings(read_cells(history), simulator.wishes)
    text = table_file(draft.settings, _MARK, draft.reasons) + simulator.features
    start_source(table, {_HISTORY: history}, text)
    for join in TableSettings.load(table.settings).joins:
        side, times = Table(table.workspace, join.join), join.keys[len(join.by) :]
        _write(history, simulator.sides[side.name](0))
        text = f"# {_MARK}\n{drafted_side(side, history, Wishes(), join.by, times)}"
        start_source(side, {_HISTORY: history}, text)
    list_table(table)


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
            for side in table.sides():
                if side.name in simulator.sides:
                    _write(path := _path(side, day, "changes"), simulator.sides[side.name](day))
                    written.append(table.shown(path))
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
