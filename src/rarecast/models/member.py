"""What every member of the ensemble is given, and what it gives back."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rarecast.models.features import View
from rarecast.tables.splits import sample_classes


@dataclass(frozen=True)
class Rows:
    view: View
    y: np.ndarray
    weight: np.ndarray  # above 1 where a row stands for others that were thinned out

    def __getitem__(self, rows: np.ndarray) -> "Rows":
        return Rows(self.view[rows], self.y[rows], self.weight[rows])

    def __len__(self) -> int:
        return len(self.y)

    @property
    def log_odds(self) -> float:
        return float(np.log(self.weight[self.y].sum() / self.weight[~self.y].sum()))

    def plus_events(self, events: View) -> "Rows":
        count = len(events.tree)
        return Rows(
            View(
                np.vstack([self.view.tree, events.tree]), np.vstack([self.view.dense, events.dense])
            ),
            np.append(self.y, np.ones(count, dtype=bool)),
            np.append(self.weight, np.ones(count)),
        )

    def sample(self, most: int, rng: np.random.Generator) -> "Rows":
        """At most `most` rows of each class, weighted to stand for all."""
        kept, weight = sample_classes(self.y, most, most, rng)
        return Rows(self.view[kept], self.y[kept], self.weight[kept] * weight)


@dataclass(frozen=True)
class Fold:
    train: Rows  # may include synthetic events
    held: Rows  # always real


class Member(Protocol):
    """One model for each fold."""

    def logit(self, view: View, fold: int) -> np.ndarray: ...


def held_out_logits(member: Member, folds: list[Fold]) -> np.ndarray:
    """The held-out rows' logits, fold after fold."""
    return np.concatenate([member.logit(fold.held.view, k) for k, fold in enumerate(folds)])
