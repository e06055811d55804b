"""The order in which files arrived. It is versioned with them, so a commit can be rebuilt."""

from pydantic import BaseModel

from rarecast.files import file_digest
from rarecast.workspace.paths import Table, data_files
from rarecast.workspace.records import Record, now


class Arrival(BaseModel):
    file: str
    hash: str
    arrived_at: str


class Ledger(Record):
    arrivals: list[Arrival] = []


def record_arrivals(table: Table) -> list[Arrival]:
    """The files now in data/, oldest first. A file is its contents: a copy counts once."""
    ledger = Ledger.load(table.ledger)
    names: dict[str, list[str]] = {}
    for path in sorted(data_files(table.data), key=lambda path: path.stat().st_mtime_ns):
        names.setdefault(file_digest(path), []).append(path.relative_to(table.data).as_posix())

    known = {arrival.hash for arrival in ledger.arrivals}
    ledger.arrivals += [
        Arrival(file=files[0], hash=content, arrived_at=now())
        for content, files in names.items()
        if content not in known
    ]
    present = [arrival for arrival in ledger.arrivals if arrival.hash in names]
    for arrival in present:
        if arrival.file not in names[arrival.hash]:
            arrival.file = names[arrival.hash][0]
    ledger.save(table.ledger)
    return present
