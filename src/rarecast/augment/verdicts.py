"""The choice of augmentation, and what became of each candidate."""

from dataclasses import dataclass, field
from typing import Any, Literal

from rarecast.augment.fidelity import Fidelity
from rarecast.models.design import FAMILIES, Family

Outcome = Literal["chosen", "no gain", "failed the gate", "ineligible", "outdone", "not tried"]


@dataclass(frozen=True)
class Verdict:
    method: str
    outcome: Outcome
    reason: str
    gain: float | None = None  # its best change in a stand-in's AUPRC, out of fold
    fidelity: Fidelity | None = None


@dataclass(frozen=True)
class Selection:
    method: str
    verdicts: list[Verdict]
    amount: int = 1  # synthetic events for each real one
    families: list[Family] = field(default_factory=lambda: list(FAMILIES))  # that learn from them
    portraits: dict[str, Any] = field(default_factory=dict)
