"""Scores a file that is not stored, as if it had arrived now."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from rarecast.errors import DataError, SettingsError, counted, listing
from rarecast.reports.spreadsheet import write_csv
from rarecast.stages.champion import Champion
from rarecast.store.features import with_date_features
from rarecast.store.manifest import Checked, CheckedFile
from rarecast.store.opening import opened, stored_definition
from rarecast.store.parts import with_columns
from rarecast.store.rows import Rows
from rarecast.tables.keys import moment
from rarecast.tables.reading import naming
from rarecast.tables.schema import Schema
from rarecast.validation.cleaning import clean, describe, most_bad_cells
from rarecast.validation.loading import load_cells
from rarecast.validation.row_keys import row_keys
from rarecast.workspace.ledger import Admission
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table
from rarecast.workspace.records import now
from rarecast.workspace.settings import TableSettings

log = logging.getLogger(__name__)


def score_file(table: Table, source: Path, target: Path) -> pd.DataFrame:
    """Write a score for each row of `source`, in its order. Nothing is stored."""
    if target.resolve() == source.resolve():
        raise SettingsError("The scores would overwrite the file itself. Give -o another name.")
    champion, current = Champion.of(table), TableSettings.load(table.settings)
    definition = champion.definition
    used = dict.fromkeys([*definition.roles, *definition.values])
    reading = definition.reading.respelt(current.reading, used)
    with naming(source):
        cells = load_cells(source, current)
        if cells.empty:
            raise DataError("It has a header and no rows. Export it again.")
        frame = _usable(cells.reset_index(drop=True), reading, champion)
    ids = Schema(dict.fromkeys(current.id, "category")).impose(cells).frame.reset_index(drop=True)
    if not current.id or len(ids.columns) < len(current.id):
        ids = pd.DataFrame({"row": cells.index + 1})
    if empty := cells.index[-1] + 1 - len(cells):
        log.info("No score for %s with every cell empty.", counted(empty, "row"))

    frame = with_columns(frame, reading.kinds)
    if definition.features:
        frame = _with_history(table, champion, cells, frame)
    else:
        frame = with_date_features(frame, definition)
    scores = pd.concat([ids, champion.scores(champion.load(), frame)], axis=1)
    write_csv(target, scores)
    return scores


def _usable(cells: pd.DataFrame, reading: Schema, champion: Champion) -> pd.DataFrame:
    definition, typed = champion.definition, reading.impose(cells)
    cleaned = clean(typed, definition.time, moment(now()))
    needed = set(champion.vital_columns)
    if definition.features:
        needed |= {definition.time or "", *(definition.id if definition.windows else [])}
    if lacked := [name for name in reading.kinds if name in needed and name not in typed.frame]:
        raise DataError(f"It lacks {listing(lacked)}, on which the champion relies. Add that.")
    absent = [name for name in definition.values if name not in typed.frame]
    if len(absent) > len(definition.values) / 2:
        raise DataError(f"It lacks most of the table's columns: {listing(absent)}. Add them.")
    if absent:
        log.info(
            "It lacks %s, taken as missing: %s.", counted(len(absent), "column"), listing(absent)
        )

    in_use = definition.sources(set(definition.inputs))
    slips = [name for name in typed.unreadable if name in in_use]
    if wrong := [n for n in slips if len(typed.unreadable[n]) > most_bad_cells(len(cells))]:
        raise DataError(
            f"{describe(cleaned.unreadable, wrong)} Correct them, or list their marker under "
            "missing in the table's file."
        )
    for sentences, names in ((cleaned.unreadable, slips), (cleaned.impossible, cleaned.impossible)):
        if names:
            log.info("%s They count as missing.", describe(sentences, list(names)))
    return cleaned.frame


def _with_history(
    table: Table, champion: Champion, cells: pd.DataFrame, frame: pd.DataFrame
) -> pd.DataFrame:
    """A row that is stored already is that row, and gets the features that it was stored with."""
    with (
        locked(table.workspace, f"{table.name}.store"),
        opened(table, champion.definition) as store,
    ):
        settings, stored = stored_definition(Checked.load(table.checked)), store.rows.log
        typed = settings.reading.impose(cells.reset_index(drop=True))
        rows = clean(typed, settings.time, moment(now())).frame
        rows = rows.drop(columns=settings.label, errors="ignore")
        load = 1 + max((file.admission.load for file in stored.files), default=0)
        admission = Admission(at=now("microseconds"), load=load, mode="merge")
        file = CheckedFile(file="", hash="", part="", rows=len(rows), admission=admission)
        part = pd.concat([row_keys(rows, cells.index, settings), rows], axis=1)
        both = Rows.of(stored.followed_by(file, part), settings)
        first_part = both.versions.groupby("key")["first_part"].first()[both.keys[-len(rows) :]]
        return replace(store, rows=both).complete(frame, np.asarray(first_part))
