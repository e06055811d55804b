"""Every check of one file: on its own, against the champion, and against the stored rows."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from rarecast.errors import DataError, counted, listing
from rarecast.stages.needs import relied_on
from rarecast.store.manifest import CheckedFile, Oddity, OddityKind
from rarecast.store.parts import Log
from rarecast.store.rows import Rows
from rarecast.tables.codec import Kind, as_text
from rarecast.tables.keys import CONTENT, EVENT, ID, moment, moments
from rarecast.tables.spilling import Frame
from rarecast.validation.checking import Inspected, inspect_cells
from rarecast.validation.cleaning import latest_time, other_clock
from rarecast.validation.delivery import disguised_repeats, judge_delivery
from rarecast.validation.loading import load_cells
from rarecast.validation.oddities import odd_event_rate, odd_row_count, out_of_range
from rarecast.workspace.ledger import Admission, Arrival, Ledger
from rarecast.workspace.paths import Table
from rarecast.workspace.settings import TableSettings
from rarecast.workspace.sources import Source

_CELLS_FOR_RANGES = 3_000_000
_FEWEST_TO_BE_CONSTANT = 10


@dataclass(frozen=True)
class Examination:
    table: Table
    settings: Source
    ledger: Ledger
    arrival: Arrival
    accepted: list[CheckedFile]  # the files before this one
    today: Admission

    def run(self, file: CheckedFile, path: Path, beside: Path | None) -> Frame | None:
        """Fills in `file`. Returns the rows to store, or None if it is quarantined."""
        arrival, file.override = self.arrival, self.arrival.override
        file.admission = (arrival.admission or self.today).model_copy()
        try:
            cells = load_cells(
                path,
                self.settings,
                beside,
                plain=arrival.is_rewritten,
                salvage=bool(file.override),
                may_spill=True,
            )
            found = inspect_cells(
                cells, self.settings, moment(arrival.arrived_at), bool(arrival.admission)
            )
        except DataError as error:
            file.refusal = str(error)
            return None
        del cells
        if file.override and found.frame.columns.empty:
            file.refusal = "It has none of the table's columns."
            return None

        self._leave_out_forgotten(found, file)
        self._describe(found, file)
        faults = found.faults
        if not faults or file.override:
            faults = faults + self._against_champion(found)
            if arrival.admission is None:
                faults += self._against_store(found, file) + self._zones(file)
        if faults and not file.override:
            file.refusal, file.oddities = " ".join(faults), []
            return None
        return found.part

    def _leave_out_forgotten(self, found: Inspected, file: CheckedFile) -> None:
        if not self.ledger.forgotten:
            return
        gone = _forgotten_rows(found, self.ledger)
        if gone.any():
            found.frame, found.keys = (
                rows[~gone].reset_index(drop=True) for rows in (found.frame, found.keys)
            )
            message = (
                f"{counted(int(gone.sum()), 'row')} belong to someone who was forgotten, and are "
                "not stored. Run `rarecast forget` again to take them out of the file too."
            )
            _flag(file, "forgotten", message)

    def _describe(self, found: Inspected, file: CheckedFile) -> None:
        file.rows = file.new_rows = len(found.frame)
        file.labels_only, file.notes = found.labels_only, found.notes
        file.has_labels = found.labels_only or bool(found.keys[EVENT].notna().any())
        table, file.extra = self.settings, found.extra
        # An accepted correction may lack even its time, and must not erase it.
        keys = [] if found.labels_only else [name for name in table.keys if name not in found.frame]
        file.absent = keys + found.absent
        if isinstance(table, TableSettings) and table.time in found.frame and not file.labels_only:
            arrived = moment(self.arrival.arrived_at) if table.is_dated else None
            file.latest = latest_time(moments(found.frame[table.time]), arrived)
        if times := [
            name for name in table.times if name in found.frame and found.frame[name].count()
        ]:
            file.zoned = None if found.labels_only else times[0] in found.zoned
        if found.absent:
            message = (
                f"It lacks {counted(len(found.absent), 'column')}, taken as missing: "
                f"{listing(found.absent)}. Check the export, or list them under drop."
            )
            _flag(file, "columns", message, found.absent)
        _flag(file, "expectation", " ".join(found.unmet))

    def _against_champion(self, found: Inspected) -> list[str]:
        """The ledger keeps what was lacking, so that a rebuild needs no champion to agree."""
        arrival = self.arrival
        if found.absent and arrival.admission is None and not arrival.lacked:
            needed = relied_on(self.table)
            arrival.lacked = [name for name in found.absent if name in needed]
        if lacked := [name for name in arrival.lacked if name in found.absent]:
            return [
                f"It lacks {counted(len(lacked), 'column')}: {listing(lacked)}, on which the "
                "champion relies. Export it with them, or list them under drop in the table's file."
            ]
        return []

    def _against_store(self, found: Inspected, file: CheckedFile) -> list[str]:
        log, table = Log.of(self.table.parts, self.accepted), self.settings
        holds, positions = [], np.arange(len(log.parts))
        if isinstance(table, TableSettings):
            rows = Rows.of(log, table)
            stored, positions = _stored_keys(rows, table), rows.current["position"].to_numpy()
            del rows
            keys = found.keys_with([table.entity, table.time])
            delivery = judge_delivery(keys, stored, found.labels_only, table)
            file.admission.mode, holds = delivery.mode, delivery.holds
            file.new_rows = int(delivery.is_new.sum())
            if not table.id and table.delivery != "snapshot" and len(stored) and not holds:
                if unsteady := self._unsteady(found):
                    holds = disguised_repeats(
                        found.keys_with(unsteady), stored, log.read(unsteady, positions), table
                    )
                if delivery.mode == "merge" and (again := file.rows - file.new_rows):
                    file.notes.append(f"Stored already, so counted once: {counted(again, 'row')}.")
            if table.unlabelled != "negative" and not found.labels_only:
                events, may_be_low = found.keys[EVENT][delivery.is_new], bool(table.label_delay)
                _flag(file, "event_rate", odd_event_rate(events, stored[EVENT], may_be_low))
            if delivery.mode == "snapshot" and file.rows < 0.9 * len(stored):
                message = (
                    f"It supersedes {len(stored):,} rows with {file.rows:,}. Check the export."
                )
                _flag(file, "row_count", message)
        if file.admission.load == 0 or found.labels_only or not file.new_rows:
            return holds

        earlier = [f for f in self.accepted if f.new_rows and not f.labels_only]
        first_load = [f.new_rows for f in earlier if f.admission.load == 0]
        since = [f.new_rows for f in earlier if f.admission.load > 0]
        _flag(file, "row_count", odd_row_count(file.new_rows, first_load, since))
        numbers: dict[str, Kind] = {
            n: kind for n, kind in table.values.items() if kind == "number" and n in found.frame
        }
        recent = np.sort(positions)[-_CELLS_FOR_RANGES // max(len(numbers), 1) :]
        columns, sentence = out_of_range(found.frame, log.read(numbers, recent))
        _flag(file, "range", sentence, columns)
        return holds

    def _unsteady(self, found: Inspected) -> dict[str, Kind]:
        """The columns that this file or an earlier one lacks, or that are one value throughout."""
        if len(found.frame) < _FEWEST_TO_BE_CONSTANT:
            return {}
        lacked = set(found.absent).union(*(file.absent for file in self.accepted))
        values = self.settings.values
        unsteady = {
            name: kind
            for name, kind in values.items()
            if name in lacked or found.frame[name].nunique(dropna=False) == 1
        }
        return unsteady if len(unsteady) <= len(values) / 2 else {}

    def _zones(self, file: CheckedFile) -> list[str]:
        hold = other_clock(file.zoned, [earlier.zoned for earlier in self.accepted])
        return [hold] if hold and not self.settings.timezone else []


def _forgotten_rows(found: Inspected, ledger: Ledger) -> np.ndarray:
    """Where a file names no entity, as late labels do not, the ids of their rows keep them out."""
    rows, gone = found.keys_with(ledger.forgotten), np.zeros(len(found.frame), dtype=bool)
    by_id = found.labels_only or not ledger.forgotten.keys() <= set(rows)
    for column in ledger.forgotten:
        if column in rows and (column != ID or by_id):
            gone |= ledger.is_forgotten(column, as_text(rows[column]))
    return gone


def _stored_keys(rows: Rows, table: TableSettings) -> pd.DataFrame:
    kinds = table.reading.kinds
    compared = {name: kinds[name] for name in (table.entity, table.time) if name}
    keys = rows.current[["id", "event", "content"]].set_axis([ID, EVENT, CONTENT], axis=1)
    return pd.concat([keys.reset_index(drop=True), rows.gather(rows.current, compared)], axis=1)


def _flag(
    file: CheckedFile, kind: OddityKind, message: str | None, columns: list[str] | None = None
) -> None:
    if message:
        file.oddities.append(Oddity(kind=kind, message=message, columns=columns or []))
