"""Reads each new file once, and accepts or quarantines it."""

import logging

from rarecast.errors import DataError, counted
from rarecast.files import digest, file_digest
from rarecast.store.manifest import Checked, CheckedFile
from rarecast.store.rows import write_part
from rarecast.tables.reading import read_cells
from rarecast.workspace.fingerprint import code_fingerprint
from rarecast.workspace.ledger import record_arrivals
from rarecast.workspace.paths import Table
from rarecast.workspace.settings import TableSettings

log = logging.getLogger(__name__)


def validate(table: Table) -> None:
    settings = TableSettings.load(table.settings)
    rules = digest([settings.model_dump(exclude={"model"}), code_fingerprint()])
    known = {file.part: file for file in Checked.load(table.checked).files}
    files = []
    for arrival in record_arrivals(table):
        part = f"{arrival.hash}-{rules}.parquet"
        file = known.get(part)
        if file is None or not (file.refusal or (table.parts / part).exists()):
            file = _check(
                table, settings, CheckedFile(file=arrival.file, hash=arrival.hash, part=part)
            )
        if file is not None:
            files.append(file.model_copy(update={"file": arrival.file}))
    Checked(settings=settings.model_dump(), files=files).save(table.checked)


def _check(table: Table, settings: TableSettings, file: CheckedFile) -> CheckedFile | None:
    # Great Expectations takes seconds to load, and a change of model settings needs none of it.
    from rarecast.validation.checking import check_cells

    path = table.data / file.file
    try:
        accepted = check_cells(read_cells(path), settings)
    except DataError as error:
        accepted, file.refusal = None, str(error)
    if not path.is_file() or file_digest(path) != file.hash:
        log.info("%s is still being written, and is left for the next run", file.file)
        return None
    if accepted is None:
        log.info("quarantined %s: %s", file.file, file.refusal)
        return file

    ids = accepted.frame[settings.id] if settings.id else None
    write_part(table.parts / file.part, accepted.frame, ids, accepted.events)
    file.rows, file.labels_only = len(accepted.frame), accepted.labels_only
    file.notes = accepted.notes
    amount = counted(file.rows, "late label" if file.labels_only else "row")
    log.info("accepted %s: %s", file.file, " ".join([f"{amount}.", *file.notes]))
    return file
