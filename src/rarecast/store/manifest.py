"""Which files the store has checked and which it holds. Light, for `rarecast status`."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from rarecast.errors import SettingsError, counted, suggestion
from rarecast.workspace.ledger import Admission, Override
from rarecast.workspace.paths import Table
from rarecast.workspace.records import Derived, KeptTwice

OddityKind = Literal["columns", "event_rate", "row_count", "range", "expectation", "forgotten"]


class Oddity(BaseModel):
    """Something about an accepted file that deserves an alert."""

    kind: OddityKind
    message: str
    columns: list[str] = []


class CheckedFile(BaseModel):
    file: str
    hash: str
    part: str  # named by the file and by the rules it was read under
    side: str = ""  # where a side table's files are listed with a table's own
    refusal: str | None = None
    basis: str = ""  # a refusal stands while the accepted files before it are the same
    admission: Admission = Admission(at="", load=0)
    override: Override | None = None
    rows: int = 0
    new_rows: int = 0
    labels_only: bool = False
    has_labels: bool = False
    behind_quarantine: bool = False  # it follows a held file that may have labels
    latest: float | None = None  # of its rows' times
    zoned: bool | None = None  # whether its times had offsets, if it has any
    absent: list[str] = []
    extra: list[str] = []
    notes: list[str] = []
    oddities: list[Oddity] = []
    old_copies: list[str] = []  # beside it in data/, as it was before a `forget`

    @property
    def amount(self) -> str:
        return counted(self.rows, "late label" if self.labels_only else "row")


class Checked(KeptTwice):
    """Every file in data/, in the order of arrival, and the settings that it was read under."""

    settings: dict[str, Any] = {}
    rules: str = ""
    sides: list[str] = []
    files: list[CheckedFile] = []

    @property
    def accepted(self) -> list[CheckedFile]:
        return [file for file in self.files if file.refusal is None]


def checked_files(table: Table) -> list[CheckedFile]:
    """A table's files, after those of its side tables, which are named from data/."""
    checked = Checked.load(table.checked)
    return [
        file.model_copy(update={"file": f"{side}/{file.file}", "side": side})
        for side in checked.sides
        for file in Checked.load(Table(table.workspace, side).checked).files
    ] + checked.files


def named_file(table: Table, name: str, files: list[CheckedFile]) -> CheckedFile:
    """`name` is as `status` gives it, or a path."""
    by_name = {file.file: file for file in files}
    if (found := by_name.get(name) or by_name.get(Path(name).name)) is None:
        raise SettingsError(
            f"{table.name} has no stored file {name!r}. {suggestion(name, by_name)}"
        )
    return found


class Contents(Derived):
    """What the accepted files come to."""

    hashes: list[str] = []  # of the files that the training table was last built from
    rows: int = 0
    labelled: int = 0  # and mature: the rows of the training table
    events: int = 0
    immature: int = 0
    corrections: int = 0
    waiting_labels: int = 0  # late labels whose rows have not arrived
