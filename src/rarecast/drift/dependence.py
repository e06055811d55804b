"""Rows of one day or one entity resemble each other, and so count for less than their number.

Likeness is the intraclass correlation: 0 for independent rows, 1 for copies, NaN if unknown.
Scores have a row for each row of the reference and a column for each probe.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import fftconvolve
from scipy.sparse import csr_array

_FEWEST_DEGREES = 3
_PARTS = 4
# Stretches that straddle days at random show two thirds of the variance between days.
_MOST_HIDDEN = 1.5


class Clusters:
    def __init__(self, labels: np.ndarray) -> None:
        self.ids = np.unique(labels, return_inverse=True)[1]
        self.count, rows = int(self.ids.max()) + 1, np.arange(len(labels))
        self._members = csr_array((np.ones(len(rows)), (self.ids, rows)))

    def totals(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cluster's count and sum of the scores that are not NaN."""
        seen = ~np.isnan(scores)
        return self._members @ seen, self._members @ np.where(seen, scores, 0)

    def likeness(self, scores: np.ndarray) -> np.ndarray:
        """By one-way analysis of variance."""
        counts, sums = self.totals(scores)
        rows, clusters = counts.sum(0), (counts > 0).sum(0)
        explained = (sums**2 / np.maximum(counts, 1)).sum(0)
        between = (explained - sums.sum(0) ** 2 / rows) / (clusters - 1)
        within = (np.nansum(scores**2, axis=0) - explained) / (rows - clusters)
        size = (rows - (counts**2).sum(0) / rows) / (clusters - 1)
        total = between + (size - 1) * within
        known = (clusters > 1) & (rows > clusters) & (total > 1e-9)
        return np.where(known, np.clip((between - within) / total, 0, 1), np.nan)

    def centred(self, score: np.ndarray) -> np.ndarray:
        counts, sums = self.totals(score)
        return score - (sums / counts)[self.ids]

    def sameness(self, cells: np.ndarray) -> float:
        """How much more often than chance two rows of a cluster hold the very same value."""
        values = pd.factorize(cells)[0]
        ids, values = self.ids[values >= 0], values[values >= 0]
        chance = _pairs(values) / _pairs(np.zeros_like(values))
        together = _pairs(ids * len(cells) + values) / _pairs(ids)
        return float(np.clip((together - chance) / (1 - chance), 0, 1))

    def independent_count(self, score: np.ndarray) -> float:
        """What the clusters are worth when each resembles the last (Bartlett's formula)."""
        counts, sums = self.totals(score)
        means = sums[counts > 0] / counts[counts > 0]
        count = len(means)
        if count < 4 or not np.ptp(means):
            return count
        means -= means.mean()
        lagged = fftconvolve(means, means[::-1])[count : count + count // 4] / (means @ means)
        # Chance alone gives each squared correlation about 1 / count.
        return count / (1 + 2 * max(0, (lagged**2 - 1 / count).sum()))


def _pairs(labels: np.ndarray) -> np.floating:
    counts = np.unique(labels, return_counts=True)[1].astype(float)
    return (counts * (counts - 1)).sum()


@dataclass(frozen=True)
class Inflation:
    """By how much each sample's variance exceeds that of independent rows, less 1."""

    before: np.ndarray
    after: np.ndarray


class Stretches:
    """The reference, cut into runs of `length` rows. The batch is as long as `covered` rows."""

    def __init__(self, positions: np.ndarray, length: int, covered: int, stamps: int) -> None:
        self.clusters = Clusters(positions // length)
        self._parts = Clusters(positions // max(2, length // _PARTS))
        self.rows_in_each = len(positions) / self.clusters.count
        self.as_long_as_batch = covered <= length
        self._stamps, self._batches = stamps, self.clusters.count * min(1, length / max(covered, 1))

    def likeness(self, scores: np.ndarray) -> np.ndarray:
        # The batch may be exactly one day while the stretches straddle two. Their parts do not.
        whole = self.clusters.likeness(scores)
        return np.fmax(whole, np.minimum(self._parts.likeness(scores), _MOST_HIDDEN * whole))

    def degrees_of_freedom(self, score: np.ndarray, likeness: float) -> float:
        counts = [cut.independent_count(score) for cut in (self.clusters, self._parts)]
        # A plain wobble may last as long as the batch does, and so have been seen only so often.
        if (excess := likeness * (self.rows_in_each - 1)) > 0:
            counts.append(self._batches * (1 + 1 / excess) ** 2)
        return max(_FEWEST_DEGREES, min(*counts, self._stamps) - 1)

    def inflation(
        self, likeness: np.ndarray, before: np.ndarray, after: np.ndarray, degrees: np.ndarray
    ) -> Inflation:
        """`before` and `after` count each probe's rows."""
        stretches = np.minimum(self.clusters.count, degrees + 1)
        return Inflation(
            likeness * np.maximum(before / stretches - 1, 0), likeness * np.maximum(after - 1, 0)
        )


class Entities:
    """Patients, cards or machines, numbered alike in both samples."""

    def __init__(self, before: np.ndarray, after: np.ndarray) -> None:
        self.clusters = Clusters(before)
        self.degrees = max(_FEWEST_DEGREES, self.clusters.count - 1)
        count = max(before.max(), after.max()) + 1
        was, now = (np.bincount(ids, minlength=count) / len(ids) for ids in (before, after))
        # An entity with the same share of both samples cancels out of their difference.
        unshared = ((was - now) ** 2).sum() / (was @ was + now @ now)
        self._excess = [
            max(0, unshared * len(ids) * (shares @ shares) - 1)
            for ids, shares in ((before, was), (after, now))
        ]

    def likeness(self, scores: np.ndarray) -> np.ndarray:
        return self.clusters.likeness(scores)

    def inflation(self, likeness: np.ndarray) -> Inflation:
        return Inflation(likeness * self._excess[0], likeness * self._excess[1])


Dependence = Stretches | Entities
