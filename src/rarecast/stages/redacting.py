"""Finds one entity's rows in received files, and rewrites the files without them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from rarecast.errors import DataError
from rarecast.files import atomic, file_digest
from rarecast.stages.intake import Received, received_files
from rarecast.store.parts import write_parquet
from rarecast.tables.keys import ID, joint_key
from rarecast.tables.schema import POINTS_ARE_DECIMAL, Schema
from rarecast.validation.loading import load_cells
from rarecast.workspace.ledger import Ledger
from rarecast.workspace.paths import Table, data_files
from rarecast.workspace.settings import TableSettings
from rarecast.workspace.sources import Source


@dataclass(frozen=True)
class Holding:
    received: Received
    kept: np.ndarray  # the other rows' numbers in the file, from 1


@dataclass
class Redaction:
    """The search of one table's or side table's files."""

    source: Table
    settings: Source
    column: str
    value: str
    ids: set[str] = field(default_factory=set)
    rows: int = 0
    holdings: list[Holding] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)  # files that may hold the entity
    broken: list[str] = field(default_factory=list)  # files with rows that are cut or ragged

    def search(self, ledger: Ledger) -> None:
        late_labels = []
        for one in received_files(self.source, self.settings, ledger):
            if (cells := self._read(one)) is None:
                self.unreadable.append(one.arrival.file)
            elif self._keys(cells, [self.column]) is None:
                late_labels.append((one, cells))
            else:
                self._note(one, cells, ledger)
        for one, cells in late_labels:
            self._note(one, cells, ledger)
        rewritten = {holding.received.arrival.file for holding in self.holdings}
        self.unreadable += [name for name in self.broken if name not in rewritten]

    def rewrite(self, ledger: Ledger) -> list[str]:
        """Returns a sentence for each file that changed in more than their rows."""
        changes = [said for holding in self.holdings for said in self._rewrite(holding, ledger)]
        # An old form goes only where a newer one is in data/, whatever the ledger was promised.
        old = {self.source.data / n for a in ledger.take_stock(self.source) for n in a.old_copies}
        pairs = self.settings.file.labels_among(data_files(self.source.data))
        for path in (*(pairs[path] for path in old if path in pairs), *old):
            path.unlink()
        for arrival in (h.received.arrival for h in self.holdings if not h.kept.size):
            for name in arrival.copies:
                (self.source.data / name).unlink(missing_ok=True)
        return changes

    def holds(self, path: Path, ledger: Ledger) -> bool:
        """For a copy of a file that has left data/, whether it was as received or rewritten."""
        for plain in (False, True):
            try:
                cells = load_cells(path, self.settings, plain=plain, salvage=True)
                if self._theirs(cells, ledger).any():
                    return True
            except DataError:
                if self.value.encode() in path.read_bytes():
                    return True
        return False

    def _read(self, one: Received) -> pd.DataFrame | None:
        with suppress(DataError):
            return one.cells(self.source, self.settings, salvage=False)
        with suppress(DataError):
            cells = one.cells(self.source, self.settings)
            self.broken.append(one.arrival.file)
            return cells
        return None

    def _keys(self, cells: pd.DataFrame, names: list[str]) -> pd.Series | None:
        reading = self.settings.reading
        try:
            frame = reading.respelt(reading, names).impose(cells).frame
        except DataError:
            frame = Schema(dict.fromkeys(names, "category")).impose(cells).frame
        return joint_key(frame[names]) if names and set(names) <= set(frame) else None

    def _ids(self, cells: pd.DataFrame) -> pd.Series | None:
        settings = self.settings
        return self._keys(cells, settings.id) if isinstance(settings, TableSettings) else None

    def _theirs(self, cells: pd.DataFrame, ledger: Ledger) -> np.ndarray:
        if (entities := self._keys(cells, [self.column])) is not None:
            return np.asarray(entities == self.value)
        if (ids := self._ids(cells)) is None:
            return np.zeros(len(cells), dtype=bool)
        return np.asarray(ids.isin(self.ids)) | ledger.is_forgotten(ID, ids)

    def _note(self, one: Received, cells: pd.DataFrame, ledger: Ledger) -> None:
        if (theirs := self._theirs(cells, ledger)).any():
            self.holdings.append(Holding(one, cells.index[~theirs].to_numpy() + 1))
            self.rows += int(theirs.sum())
            if (ids := self._ids(cells)) is not None:
                self.ids |= set(ids[theirs].dropna())

    def _rewrite(self, holding: Holding, ledger: Ledger) -> Iterator[str]:
        arrival, (path, beside) = holding.received.arrival, holding.received.paths(self.source)
        cells = holding.received.cells(self.source, self.settings).loc[holding.kept - 1]
        suffix = ".csv" if (cells.dtypes == "str").all() else ".parquet"
        if cells.attrs.get(POINTS_ARE_DECIMAL) and self.settings.decimal == ",":
            suffix = ".jsonl"  # In this table's CSV, a workbook's 1.234 would be a thousand.
        target = path if path.suffix.lower() == suffix else path.with_name(path.name + suffix)
        with atomic(target) as scratch:
            if suffix == ".csv":
                cells.to_csv(scratch, index=False, lineterminator="\n")
            elif suffix == ".jsonl":
                cells.to_json(scratch, orient="records", lines=True)
            else:
                # As one piece: Arrow would give each piece's decimals a type of its own.
                write_parquet(scratch, [cells])
            # Entered first, so that a kill cannot make the new file look like a new arrival.
            arrival.rewrites.append(file_digest(scratch))
            ledger.save(self.source.ledger)
        if beside:
            beside.unlink()
        if target != path and not cells.empty:
            yield f"{arrival.file} is now {target.name}, which holds its table and nothing else."
        if arrival.file in self.broken and not cells.empty:
            yield (
                f"{arrival.file} had cut or ragged rows, which are gone too, so they no longer "
                "keep it in quarantine. If it is not whole, replace it."
            )
