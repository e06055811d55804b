"""Scores a file that is not stored, piece by piece, as if it had arrived now."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from rarecast.errors import DataError, SettingsError, counted, listing
from rarecast.reports.spreadsheet import heading, write_csv
from rarecast.stages.champion import Version
from rarecast.store.features import with_date_features
from rarecast.store.manifest import Checked, CheckedFile
from rarecast.store.opening import opened, stored_definition
from rarecast.store.parts import with_columns
from rarecast.store.rows import Rows
from rarecast.tables.cells import require_rows
from rarecast.tables.codec import as_text
from rarecast.tables.keys import moment
from rarecast.tables.reading import naming
from rarecast.tables.schema import Typed, find_column
from rarecast.tables.streaming import read_in_pieces
from rarecast.validation.cleaning import clean, most_bad_cells, other_clock
from rarecast.validation.drafting import named_column
from rarecast.validation.loading import load_cells
from rarecast.validation.row_keys import row_keys
from rarecast.workspace.ledger import Admission
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table
from rarecast.workspace.records import now
from rarecast.workspace.settings import TableSettings

log = logging.getLogger(__name__)


def score_file(
    table: Table, source: Path, target: Path, *, explain: bool = False, keep: Sequence[str] = ()
) -> tuple[int, int]:
    """Write a score for each row, in the file's order. Returns how many, and how many flagged."""
    if target.resolve() == source.resolve():
        raise SettingsError("The scores would overwrite the file itself. Give -o another name.")
    scoring = _Scoring(Version.champion(table), TableSettings.load(table.settings), source)
    with naming(source):
        write_csv(target, scoring.pieces(explain, keep))
    return scoring.rows, scoring.flagged


@dataclass
class _Scoring:
    champion: Version
    current: TableSettings
    source: Path
    rows: int = 0
    flagged: int = 0
    unreadable: dict[str, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))
    impossible: dict[str, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))

    def pieces(self, explain: bool, keep: Sequence[str]) -> Iterator[pd.DataFrame]:
        champion, definition = self.champion, self.champion.definition
        built, last_row = self._joins_and_windows() if definition.features else None, 0
        kept: list[str] = []
        for cells in self._cells():
            # Pieces of JSON Lines differ in their keys, and the header is written once.
            kept = kept if self.rows else self._kept(cells, keep)
            frame = self._typed(cells, first=not self.rows, counting=True)
            if built is not None:
                frame = pd.concat(
                    [frame.drop(columns=built.columns, errors="ignore"), built.loc[cells.index]],
                    axis=1,
                )
            frame = with_date_features(frame, definition)
            scores = champion.scores(frame)
            reasons = [champion.reasons(frame, scores["flag"].to_numpy() == 1)] if explain else []
            own = pd.concat([self._ids(cells), scores, *reasons], axis=1)
            headings = [heading(name, own.columns, "kept") for name in kept]
            yield pd.concat([own, cells.reindex(columns=kept).set_axis(headings, axis=1)], axis=1)
            self.rows, last_row = self.rows + len(cells), cells.index[-1] + 1
            self.flagged += int(scores["flag"].sum())

        require_rows(self.rows)
        self._account_for_cells()
        champion.log_unseen()
        if empty := last_row - self.rows:
            log.info("No score for %s with every cell empty.", counted(empty, "row"))

    def _cells(self) -> Iterator[pd.DataFrame]:
        file = self.current.file
        is_plain = file.header and not file.labels
        pieces = (
            read_in_pieces(self.source, file.layout)
            if is_plain
            else [load_cells(self.source, self.current)]
        )
        return (cells for cells in pieces if len(cells))

    def _ids(self, cells: pd.DataFrame) -> pd.DataFrame:
        found = {name: find_column(name, cells.columns) for name in self.current.id}
        if not found or None in found.values():
            return pd.DataFrame({"row": cells.index + 1}, index=cells.index)
        return pd.DataFrame({name: as_text(cells[column]) for name, column in found.items()})

    def _kept(self, cells: pd.DataFrame, keep: Sequence[str]) -> list[str]:
        names = [find_column(name, cells.columns) for name in self.current.keep]
        names += [named_column("keep", name, cells) for name in keep]
        ids = {find_column(name, cells.columns) for name in self.current.id}
        return [name for name in dict.fromkeys(names) if name and name not in ids]

    def _typed(self, cells: pd.DataFrame, *, first: bool, counting: bool) -> pd.DataFrame:
        definition = self.champion.definition
        used = dict.fromkeys([*definition.roles, *definition.values])
        reading = definition.reading.respelt(self.current.reading, used)
        typed = reading.impose(cells)
        if first:
            self._require_columns(list(typed.frame), counting)
            self._require_same_clock(typed)
            known = list(self.current.reading.kinds)
            if counting and (extra := [n for n in typed.extra if not find_column(n, known)]):
                log.info("Not in the table's file, so ignored: %s.", listing(extra))
        frame = clean(typed, definition.time, moment(now())).frame
        if counting:
            for name in definition.sources(set(definition.inputs)).intersection(frame):
                if name in typed.unreadable:
                    self.unreadable[name].append(cells.index[typed.unreadable[name] - 1] + 1)
                if frame[name].count() < typed.frame[name].count():
                    self.impossible[name].append(
                        cells.index[frame[name].isna() & typed.frame[name].notna()] + 1
                    )
        return with_columns(frame, reading.kinds).set_axis(cells.index)

    def _require_columns(self, present: list[str], aloud: bool) -> None:
        definition, needed = self.champion.definition, set(self.champion.vital_columns)
        if definition.features and definition.time:
            needed.add(definition.time)
        if definition.windows and not set(definition.id) <= set(present):
            raise DataError(
                f"It lacks the id {listing(definition.id)}, without which rows that are stored "
                "already would count twice in windows. Add it."
            )
        if lacked := sorted(needed.difference(present)):
            raise DataError(f"It lacks {listing(lacked)}, on which the champion relies. Add that.")
        absent = [name for name in definition.values if name not in present]
        if len(absent) > len(definition.values) / 2:
            raise DataError(f"It lacks most of the table's columns: {listing(absent)}. Add them.")
        if absent and aloud:
            log.info(
                "It lacks %s, taken as missing: %s.",
                counted(len(absent), "column"),
                listing(absent),
            )

    def _require_same_clock(self, typed: Typed) -> None:
        definition = self.champion.definition
        uses_time = definition.features or definition.calendar or definition.ages
        if self.current.timezone or not uses_time or definition.time not in typed.frame:
            return
        stored = Checked.load(self.champion.table.checked).accepted
        if hold := other_clock(definition.time in typed.zoned, [file.zoned for file in stored]):
            raise DataError(hold)

    def _account_for_cells(self) -> None:
        kinds = self.champion.definition.reading.kinds
        for found, state in ((self.unreadable, "no {}"), (self.impossible, "an impossible {}")):
            for name, pieces in found.items():
                rows = np.concatenate(pieces)
                sentence = (
                    f"Column {name!r} has {state.format(kinds[name])} in {len(rows):,} of its "
                    f"{self.rows:,} cells (rows {listing(rows)})."
                )
                if found is self.unreadable and len(rows) > most_bad_cells(self.rows):
                    raise DataError(
                        f"{sentence} Correct them, or list their marker under missing in the "
                        "table's file."
                    )
                log.info("%s They count as missing.", sentence)

    def _joins_and_windows(self) -> pd.DataFrame:
        """A first pass, which keeps only the few columns that these are built from.

        A row that is stored already is that row, and gets the features that it was stored with.
        """
        table, definition = self.champion.table, self.champion.definition.only_built()
        with locked(table.workspace, f"{table.name}.store"), opened(table, definition) as store:
            settings, stored = stored_definition(Checked.load(table.checked)), store.rows.log
            narrow = list(dict.fromkeys([*definition.roles, *definition.values]))
            frames: list[pd.DataFrame] = []
            parts = []
            for cells in self._cells():
                frames.append(self._typed(cells, first=not frames, counting=False)[narrow])
                rows = clean(settings.reading.impose(cells), settings.time, moment(now())).frame
                keys = row_keys(rows, cells.index, settings)
                parts.append(pd.concat([keys, rows[rows.columns.intersection(narrow)]], axis=1))
            if not frames:
                return pd.DataFrame()
            frame = pd.concat(frames)
            load = 1 + max((file.admission.load for file in stored.files), default=0)
            admission = Admission(at=now("microseconds"), load=load, mode="merge")
            file = CheckedFile(file="", hash="", part="", rows=len(frame), admission=admission)
            both = Rows.of(stored.followed_by(file, pd.concat(parts)), settings)
            first_part = both.versions.groupby("key")["first_part"].first()[
                both.keys[-len(frame) :]
            ]
            built = replace(store, rows=both).complete(
                frame.reset_index(drop=True), first_part.to_numpy()
            )
        return built[list(definition.inputs)].set_axis(frame.index)
