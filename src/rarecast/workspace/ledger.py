"""When each file arrived, and what was decided about it.

The ledger is versioned with the files, so that any commit can be rebuilt.
"""

import hashlib
import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, Field

from rarecast.files import file_digest
from rarecast.workspace.paths import Table, Workspace, oldest_first
from rarecast.workspace.records import Derived, KeptTwice, now

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

Mode = Literal["append", "merge", "snapshot"]


class Admission(BaseModel):
    """A file has been compared with the rows before it, and is never held again."""

    at: str
    load: int  # files of one run share it; 0 is the table's first load
    mode: Mode = "append"  # under the others, a row with no id is the stored row that it repeats


class Override(BaseModel):
    by: str
    at: str
    reason: str
    overruled: str


class Arrival(BaseModel):
    file: str
    hash: str  # as received
    arrived_at: str
    admission: Admission | None = None
    lacked: list[str] = []  # columns that the champion of the day relied on
    override: Override | None = None
    rewrites: list[str] = []  # its hashes since `forget` made it a plain table
    content: str = Field(default="", exclude=True)  # which of its hashes is in data/ now
    copies: list[str] = Field(default=[], exclude=True)  # every name that this content has there
    old_copies: list[str] = Field(default=[], exclude=True)  # as it was before a `forget`

    @property
    def is_rewritten(self) -> bool:
        return self.content in self.rewrites


class Ledger(KeptTwice):
    FORMAT = 2

    arrivals: list[Arrival] = []
    salt: str = ""
    forgotten: dict[str, list[str]] = {}  # for a column, the salted hashes of values that stay out

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        """Format 1 compared no file with the stored rows, so none of its files is held now."""
        for load, arrival in enumerate(content["arrivals"]):
            arrival["admission"] = {"at": arrival["arrived_at"], "load": load}
        return content

    @classmethod
    def copies(cls, path: Path) -> list[Path]:
        """The spare stays out of git."""
        return [Table(Workspace(path.parents[1]), path.stem).store / ".ledger.json.spare", path]

    @classmethod
    def is_lost(cls, path: Path) -> bool:
        """A commit from before the table was added has no ledger, and rightly so."""
        return False

    def next_load(self, is_first_run: bool) -> int:
        last = max((a.admission.load for a in self.arrivals if a.admission), default=-1)
        return 0 if is_first_run and last == 0 else last + 1

    def forget(self, column: str, values: Iterable[str]) -> None:
        self.salt = self.salt or secrets.token_hex(16)
        self.forgotten[column] = sorted({*self.forgotten.get(column, []), *self._marks(values)})

    def is_forgotten(self, column: str, values: pd.Series) -> np.ndarray:
        marks, distinct = set(self.forgotten.get(column, ())), list(values.dropna().unique())
        hashed = zip(distinct, self._marks(distinct), strict=True) if marks else ()
        return values.isin([value for value, mark in hashed if mark in marks]).to_numpy()

    def _marks(self, values: Iterable[str]) -> list[str]:
        salt = self.salt.encode()
        return [hashlib.blake2b(v.encode(), key=salt, digest_size=10).hexdigest() for v in values]

    def take_stock(self, table: Table) -> list[Arrival]:
        """Enter new files, and return all now in data/, oldest first. A copy counts once."""
        names: dict[str, list[str]] = {}
        for name, content in _hashes(table).items():
            names.setdefault(content, []).append(name)

        known = {content for a in self.arrivals for content in (a.hash, *a.rewrites)}
        moment = now("microseconds")
        self.arrivals += [
            Arrival(file=files[0], hash=content, arrived_at=moment)
            for content, files in names.items()
            if content not in known
        ]
        present = []
        for arrival in self.arrivals:
            forms = (form for form in (*reversed(arrival.rewrites), arrival.hash) if form in names)
            arrival.content = next(forms, "")
            if files := names.get(arrival.content):
                arrival.file = arrival.file if arrival.file in files else files[0]
                arrival.copies = files
                present.append(arrival)
        in_use = {arrival.content for arrival in present}
        for arrival in present:
            old = {arrival.hash, *arrival.rewrites} - in_use
            arrival.old_copies = sorted(name for form in old for name in names.get(form, ()))
        return present


class _Hashes(Derived):
    by_state: dict[str, str] = {}


def _hashes(table: Table) -> dict[str, str]:
    """Each file's hash, oldest file first. Only a file that has changed is read."""

    def state(path: Path) -> str:
        found = path.stat()
        return f"{found.st_ino}-{found.st_size}-{found.st_mtime_ns}-{found.st_ctime_ns}"

    known = _Hashes.load(table.hashes).by_state
    states = {path: state(path) for path in oldest_first(table.data)}
    fresh = {mark: known.get(mark) or file_digest(path) for path, mark in states.items()}
    _Hashes(by_state=fresh).save(table.hashes)
    return {path.relative_to(table.data).as_posix(): fresh[mark] for path, mark in states.items()}
