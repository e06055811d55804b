"""How far a source has been read. A mark moves only once its rows are stored."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from rarecast.files import atomic, file_digest
from rarecast.workspace.paths import Table
from rarecast.workspace.records import KeptTwice


class Pending(BaseModel):
    hash: str  # of the file that was put in the inbox
    mark: dict[str, Any]


class Progress(KeptTwice):
    """Both are by subject: a query's watermark column, or an object's key."""

    marks: dict[str, dict[str, Any]] = {}
    pending: dict[str, Pending] = {}

    def settle(self, stored: set[str], on_its_way: set[str]) -> None:
        """A file that is nowhere was never written or has been deleted, and is pulled again."""
        for subject, file in list(self.pending.items()):
            if file.hash in stored:
                self.marks[subject] = file.mark
            if file.hash in stored or file.hash not in on_its_way:
                del self.pending[subject]

    def deliver(
        self,
        table: Table,
        subject: str,
        name: str,
        mark: dict[str, Any],
        write: Callable[[Path], Any],
    ) -> None:
        """The file appears only after its mark is on record, so a kill cannot pull it twice."""
        with atomic(table.inbox / name) as scratch:
            write(scratch)
            self.pending[subject] = Pending(hash=file_digest(scratch), mark=mark)
            self.save(table.pulled)
