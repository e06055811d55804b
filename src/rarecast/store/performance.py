"""How the scores are doing. All of it can be worked out again from the scores and the labels."""

from typing import Any

from pydantic import BaseModel

from rarecast.workspace.records import Derived


class Outcome(BaseModel):
    """Of the rows that were new in one file, as they were first scored."""

    file: str
    version: int
    scored_at: str
    counts: list[int]  # of the file's new rows, labels and events, when this was worked out
    rows: int
    flagged: int
    labelled: int  # and mature
    events: int

    @property
    def share_flagged(self) -> float:
        return self.flagged / self.rows


class Performance(Derived):
    outcomes: dict[str, Outcome] = {}  # by the name of the stored scores, oldest first
    # Each over the latest files that suffice for it.
    scores: dict[str, Any] | None = None
    estimated: dict[str, Any] | None = None
    measured: dict[str, Any] | None = None
