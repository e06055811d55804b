"""Every decision, and the champion. One file, so that a promotion is one atomic write."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from rarecast.files import digest
from rarecast.workspace.records import Record

# What a challenger's folder holds, and so a champion's.
CARD, MODEL, HELD_OUT = "card.json", "model", "held_out.parquet"


class Card(Record):
    """What a model was made from, and how it did."""

    recipe: dict[str, Any]  # settings, code and libraries
    training_hash: str
    rows: int
    events: int
    untrained: str | None = None  # why there is no model
    threshold: float | None = None
    augmentation: str | None = None
    verdicts: list[dict[str, Any]] = []
    portraits: dict[str, Any] = {}
    member_weights: dict[str, float] = {}
    reliance: dict[str, float] | None = None
    evaluation: dict[str, Any] = {}

    @property
    def identity(self) -> str:
        """The same rows, settings and code make the same challenger."""
        return digest([self.recipe, self.training_hash])

    @classmethod
    def of(cls, folder: Path) -> "Card":
        return cls.load(folder / CARD)


class Decision(BaseModel):
    challenger: str  # its identity, by which a retry knows that it has been decided
    version: int | None  # None if there was too little to train on
    promoted: bool
    reason: str
    decided_at: str
    auprc: float | None = None
    files: list[str] = []  # hashes of the files that it learned from


class History(Record):
    champion: int | None = None
    decisions: list[Decision] = []
    withdrawn: list[int] = []  # versions that learned from someone who has been forgotten

    @property
    def crowning(self) -> Decision | None:
        """The decision that made the champion."""
        promotions = (decision for decision in reversed(self.decisions) if decision.promoted)
        return next((d for d in promotions if d.version == self.champion), None)
