"""Takes a table's or a side table's new files into the store, or quarantines them."""

import logging
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from rarecast.files import digest, file_digest
from rarecast.store.manifest import Checked, CheckedFile
from rarecast.store.parts import bundle_parts, tidy_parts, write_parquet
from rarecast.validation.loading import load_cells
from rarecast.workspace.fingerprint import code_fingerprint
from rarecast.workspace.ledger import Admission, Arrival, Ledger
from rarecast.workspace.paths import Table
from rarecast.workspace.records import now
from rarecast.workspace.settings import OPERATING, TableSettings
from rarecast.workspace.sources import Source

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Received:
    """A file in data/, with the one that holds its labels if there is such."""

    arrival: Arrival
    beside: Arrival | None

    @property
    def content(self) -> str:
        own = self.arrival.content
        return digest([own, self.beside.hash]) if self.beside else own

    def cells(self, table: Table, settings: Source, salvage: bool = True) -> pd.DataFrame:
        """With `salvage`, every whole row, whatever the file's faults."""
        path, beside = self.paths(table)
        return load_cells(path, settings, beside, plain=self.arrival.is_rewritten, salvage=salvage)

    def paths(self, table: Table) -> tuple[Path, Path | None]:
        return (
            table.data / self.arrival.file,
            table.data / self.beside.file if self.beside else None,
        )


def reading_rules(settings: Source) -> str:
    unread = {"model", "joined", "rows_a_day", "label_delay", "placeholders", "calendar", "keep"}
    unread |= {*OPERATING, "costs", "review_budget", "min_recall"}
    return digest([settings.model_dump(exclude=unread), code_fingerprint()])


def received_files(table: Table, settings: Source, ledger: Ledger) -> list[Received]:
    present = ledger.take_stock(table)
    # Two days' labels may be the same bytes, so every copy has its own pair.
    by_path = {table.data / name: a for a in present for name in (*a.copies, *a.old_copies)}
    pairs = settings.file.labels_among(by_path)
    label_files, received = set(pairs.values()), []
    for arrival in present:
        paths = [table.data / name for name in (arrival.file, *arrival.copies, *arrival.old_copies)]
        if label_files.isdisjoint(paths):
            beside = None
            if path := next((pairs[path] for path in paths if path in pairs), None):
                name = path.relative_to(table.data).as_posix()
                beside = by_path[path].model_copy(update={"file": name})
            received.append(Received(arrival, beside))
    return received


def take_in(table: Table, settings: Source, sides: list[str]) -> None:
    """The caller holds the table's store lock."""
    ledger, before = Ledger.load(table.ledger), Checked.load(table.checked)
    received = received_files(table, settings, ledger)
    checked = Checked(settings=settings.model_dump(), rules=reading_rules(settings), sides=sides)
    today = Admission(at=now("microseconds"), load=ledger.next_load(not table.checked.exists()))
    known = {file.hash: file for file in before.files}
    basis = ""
    if settings.expectations and checked.rules != before.rules:
        from rarecast.validation.expectations import check_expectations

        check_expectations(settings.expectations, list(settings.reading.kinds))
    for one in received:
        arrival, file = one.arrival, known.get(one.arrival.hash)
        part = f"{one.content}-{checked.rules}.parquet"
        if not (
            file
            and (file.part, file.override) == (part, arrival.override)
            and (file.basis == basis if file.refusal else (table.parts / part).exists())
        ):
            fresh = CheckedFile(file=arrival.file, hash=arrival.hash, part=part, basis=basis)
            file = _check(table, settings, ledger, one, fresh, checked.accepted, today, file)
        if file is None:
            continue
        file.file, file.old_copies = arrival.file, arrival.old_copies
        checked.files.append(file)
        if file.refusal is None:
            arrival.admission = file.admission = arrival.admission or file.admission
            basis = digest([basis, file.part])
    _mark_gaps_in_labels(checked.files)
    # The ledger goes first: it is the record, and all else can be made again from it.
    ledger.save(table.ledger)
    checked.save(table.checked)
    tidy_parts(table.parts, checked.accepted)


def _mark_gaps_in_labels(files: list[CheckedFile]) -> None:
    """If the label feed moved on past a held file, that file's events would pass for normal."""
    has_label_files, is_behind = any(file.labels_only for file in files), False
    for file in files:
        file.behind_quarantine = is_behind
        is_behind |= bool(file.refusal) and (
            file.labels_only or (has_label_files and not file.rows)
        )


def _check(
    table: Table,
    settings: Source,
    ledger: Ledger,
    received: Received,
    file: CheckedFile,
    accepted: list[CheckedFile],
    today: Admission,
    earlier: CheckedFile | None,
) -> CheckedFile | None:
    # Loaded late, because a change of model settings needs none of it.
    from rarecast.stages.examining import Examination

    arrival, (path, beside) = received.arrival, received.paths(table)
    name = file.file if isinstance(settings, TableSettings) else f"{table.name}/{file.file}"
    # After an outage, each of many files is compared with all before it.
    bundle_parts(table.parts, accepted)
    examination = Examination(table, settings, ledger, arrival, accepted, today)
    rows = examination.run(file, path, beside)
    if not path.is_file() or file_digest(path) != arrival.content:
        log.info("%s is still being written, and is left for the next run", name)
        return None
    if rows is None:
        log.info("quarantined %s: %s", name, file.refusal)
        return file

    write_parquet(table.parts / file.part, rows)
    if earlier and earlier.refusal is None:
        file.new_rows = earlier.new_rows
    said = [f"{file.amount}.", *file.notes, *(oddity.message for oddity in file.oddities)]
    log.info("accepted %s: %s", name, " ".join(said))
    return file
