"""Which files the store has checked and which it holds. Light, for `rarecast status`."""

from typing import Any

from pydantic import BaseModel

from rarecast.workspace.records import Record


class CheckedFile(BaseModel):
    file: str
    hash: str
    part: str  # named by the file and by the rules it was read under
    refusal: str | None = None
    rows: int = 0
    labels_only: bool = False
    notes: list[str] = []


class Checked(Record):
    """Every file in data/, in the order of arrival, and the settings that it was read under."""

    settings: dict[str, Any] = {}
    files: list[CheckedFile] = []

    @property
    def accepted(self) -> list[CheckedFile]:
        return [file for file in self.files if file.refusal is None]

    @property
    def quarantined(self) -> list[CheckedFile]:
        return [file for file in self.files if file.refusal is not None]


class Contents(Record):
    """The accepted files whose parts make up the table, and what they come to."""

    settings: dict[str, Any] = {}
    files: list[CheckedFile] = []
    rows: int = 0
    labelled: int = 0
    events: int = 0
    waiting_labels: int = 0  # late labels whose rows have not arrived
