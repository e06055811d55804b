"""Every decision, and the champion. One file, so that a promotion is one atomic write."""

from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, Field

from rarecast.files import digest
from rarecast.workspace.records import KeptTwice, Record, now

if TYPE_CHECKING:
    from rarecast.workspace.settings import Definition

# What a challenger's folder holds, and so each version's.
CARD, MODEL, HELD_OUT = "card.json", "model", "held_out.parquet"
PIPELINE = "pipeline"

Outcome = Literal["promoted", "refused", "undecided", "waiting", "rolled back"]


class Card(Record):
    """What a model was made from, and how it did. Earlier releases measured less."""

    recipe: dict[str, Any]  # settings, code and libraries
    training_hash: str
    rows: int
    events: int
    untrained: str | None = None  # why there is no model
    threshold: float | None = None
    flagging: str = "the best F1"
    augmentation: str | None = None
    verdicts: list[dict[str, Any]] = []
    portraits: dict[str, Any] = {}
    member_weights: dict[str, float] = {}
    member_worth: dict[str, dict[str, float]] = {}
    reliance: dict[str, float] | None = None
    importance: dict[str, float] = {}
    baseline: dict[str, Any] | None = None
    subgroups: dict[str, list[dict[str, Any]]] = {}
    missing: dict[str, float] = {}  # the share of each column that is, where it is any
    evaluation: dict[str, Any] = {}

    @property
    def identity(self) -> str:
        """The same rows, settings and code make the same challenger."""
        return digest([self.recipe, self.training_hash])

    @property
    def definition(self) -> Definition:
        # Settings need pandas, which `rarecast status` does without.
        from rarecast.workspace.settings import Definition

        return Definition.model_validate(self.recipe["settings"])

    @property
    def metrics(self) -> dict[str, float]:
        metrics: dict[str, float] = {"rows": self.rows, "events": self.events}
        if found := self.evaluation:
            figure, flagged = found["overall"], found["caught"] + found["false_alarms"]
            low, high = figure["auprc_interval"]
            metrics |= {"auprc": figure["auprc"], "auprc_low": low, "auprc_high": high}
            metrics |= {"chance": figure["chance_auprc"], "brier": found["brier"]}
            metrics |= {"recall": found["caught"] / figure["events"]}
            metrics |= {"precision": found["caught"] / max(flagged, 1)}
        return metrics | ({"baseline": self.baseline["auprc"]} if self.baseline else {})

    @classmethod
    def of(cls, folder: Path) -> Card:
        return cls.load(folder / CARD)


class Decision(BaseModel):
    challenger: str  # its identity, by which a retry knows that it has been decided
    version: int | None  # None if there was too little to train on
    outcome: Outcome
    reason: str
    actor: str = PIPELINE
    decided_at: str = Field(default_factory=now)
    auprc: float | None = None
    test: Literal["first", "contest"] | None = None
    figures: dict[str, Any] = {}  # of that test
    terms: str = ""  # a hash of the policy that it was decided under
    task: str = ""  # a hash of the label and columns that its figures are figures of
    files: list[str] = []  # hashes of the files that it learned from

    @property
    def promoted(self) -> bool:
        """Whether its version became the champion."""
        return self.outcome in ("promoted", "rolled back")

    def shown(self) -> dict[str, Any]:
        hidden = {"challenger", "files", "task", "terms"}
        return self.model_dump(exclude=hidden) | {"promoted": self.promoted}


class History(KeptTwice):
    FORMAT = 2

    champion: int | None = None
    decisions: list[Decision] = []
    withdrawn: list[int] = []  # versions that learned from someone who has been forgotten

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        for decision in content["decisions"]:
            decision["outcome"] = "promoted" if decision["promoted"] else "refused"
        return content

    @property
    def crowning(self) -> Decision | None:
        """The decision that made the champion."""
        promotions = (decision for decision in reversed(self.decisions) if decision.promoted)
        return next((d for d in promotions if d.version == self.champion), None)

    @property
    def reign(self) -> list[Decision]:
        """The decisions since the last change of champion."""
        changes = [place for place, decision in enumerate(self.decisions) if decision.promoted]
        return self.decisions[changes[-1] + 1 if changes else 0 :]

    @property
    def is_outdated(self) -> bool:
        """Whether the label or columns have changed since the champion was measured."""
        if (crowning := self.crowning) and crowning.task:
            return self._is_of_another_task(crowning)
        # Earlier releases recorded no task.
        tests = [decision.test for decision in self.reign if decision.test]
        return tests[-1:] == ["first"]

    def _is_of_another_task(self, decision: Decision) -> bool:
        """Than the pipeline's latest challenger, which has today's settings."""
        tasks = [d.task for d in self.decisions if d.actor == PIPELINE]
        return bool(decision.task) and tasks[-1:] != [decision.task]

    @property
    def waiting(self) -> Decision | None:
        """The latest winner, while nobody has approved it and its figures still count."""
        last = {decision.version: decision for decision in self.reign}.values()
        winners = [d for d in last if d.outcome == "waiting" and d.version not in self.withdrawn]
        return next((d for d in reversed(winners) if not self._is_of_another_task(d)), None)

    @property
    def lineage(self) -> list[Decision]:
        """The promotions that have not been rolled back, oldest first."""
        line: list[Decision] = []
        for decision in self.decisions:
            if decision.outcome == "promoted":
                line.append(decision)
            elif decision.outcome == "rolled back":
                line.pop()
                while line[-1].version != decision.version:
                    line.pop()
        return line

    @property
    def deposed(self) -> list[int]:
        """The versions that a person has gone back from, step by step, to reach the champion."""
        changes = [decision for decision in self.decisions if decision.promoted]
        left = []
        for before, change in reversed(list(pairwise(changes))):
            is_older = change.actor != PIPELINE and (change.version or 0) < (before.version or 0)
            if change.outcome != "rolled back" and not is_older:
                break
            left.append(before.version)
        return [v for v in left if v and v != self.champion and v not in self.withdrawn]

    def record(self, decision: Decision) -> None:
        self.decisions.append(decision)
        if decision.promoted:
            self.champion = decision.version
        elif self.champion in self.withdrawn:
            self.champion = None
