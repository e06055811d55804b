"""What the members see: a table's codes as one matrix for trees and one for the others."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from rarecast.errors import DataError
from rarecast.files import digest

MOST_LEVELS = 24
# Evenly spaced as normal scores, so that the tails, where rare events lie, keep their detail.
_SHARES = ndtr(np.linspace(-3.5, 3.5, 65))
_ROWS_FOR_QUANTILES = 50_000


@dataclass(frozen=True)
class View:
    """The same rows twice: `tree` keeps raw values and NaN; `dense` is normalised and complete."""

    tree: np.ndarray
    dense: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> "View":
        return View(self.tree[rows], self.dense[rows])


@dataclass(frozen=True)
class Scaler:
    """Brings each column near a standard normal; missing becomes 0.

    Half of a value's score is its normal quantile, which tames any shape. Half is its softly
    clipped distance from the median, which keeps gaps and outliers that ranks would close.
    """

    knots: np.ndarray  # (columns, knots)
    scores: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        knots, scores = np.zeros((2, values.shape[1], len(_SHARES) + 2))
        for index, column in enumerate(values[:: 1 + len(values) // _ROWS_FOR_QUANTILES].T):
            known = np.sort(column[~np.isnan(column)]).astype(float)
            if known.size:
                knots[index] = at = known[np.r_[0, (_SHARES * known.size).astype(int), -1]]
                below, up_to = (np.searchsorted(known, at, side) for side in ("left", "right"))
                low, median, high = known[(np.array([0.05, 0.5, 0.95]) * known.size).astype(int)]
                distance = (at - median) / ((high - low) / 3.3 or known.std() or 1)
                clipped = 1.5 * np.arcsinh(distance / 1.5).clip(-3, 3)
                scores[index] = (ndtri((below + up_to) / (2 * known.size)) + clipped) / 2
        return cls(knots, scores)

    def apply(self, values: np.ndarray) -> np.ndarray:
        scaled = np.empty(values.shape, dtype=np.float32, order="F")
        for index, (knots, scores) in enumerate(zip(self.knots, self.scores, strict=True)):
            scaled[:, index] = np.interp(values[:, index], knots, scores)
        scaled[np.isnan(values)] = 0
        return scaled


@dataclass(frozen=True)
class Columns:
    """Codes as plain numbers: numbers as they are, categories as indicators and frequencies."""

    numbers: np.ndarray
    indicators: np.ndarray  # (n, 2): a category's column and one of its common levels
    wide: np.ndarray  # the categories with more levels than get indicators
    counts: list[np.ndarray]  # for each of those, each level's rows, and 1 for an unknown level

    @classmethod
    def fit(cls, codes: np.ndarray, is_category: np.ndarray) -> Self:
        def varies(values: np.ndarray) -> bool:
            return np.fmax.reduce(values) > np.fmin.reduce(values) or _is_patchy(np.isnan(values))

        numbers, indicators, wide, counts = [], [], [], []
        for column in _distinct(_each_column(codes), varies):
            if not is_category[column]:
                numbers.append(column)
                continue
            levels = codes[:, column]
            count = np.bincount(levels[levels >= 0].astype(int))  # neither missing nor unknown
            # A level's number is no feature: among equally common levels it is arbitrary.
            common = 1 if len(count) == 2 else min(MOST_LEVELS, int(np.sum(count > 1)))
            indicators += [(column, level) for level in range(common)]
            if len(count) > MOST_LEVELS and count.max() > 1:
                wide.append(column)
                counts.append(np.append(count, 1))
        if not numbers and not indicators:
            raise DataError(
                "No feature column varies from row to row, other than names that never repeat. "
                "Add columns to learn from."
            )
        levels = np.array(indicators, dtype=int).reshape(-1, 2)
        return cls(np.array(numbers, dtype=int), levels, np.array(wide, dtype=int), counts)

    def apply(self, codes: np.ndarray) -> np.ndarray:
        levels = codes[:, self.indicators[:, 0]]
        parts = [
            codes[:, self.numbers],
            np.where(np.isnan(levels), levels, levels == self.indicators[:, 1]),
        ]
        for column, count in zip(self.wide, self.counts, strict=True):
            level = codes[:, [column]]
            # A level beyond all that were counted is as good as unknown.
            place = np.nan_to_num(level).astype(int).clip(max=len(count) - 1)
            parts.append(np.where(np.isnan(level), level, count[place]))
        return np.hstack(parts, dtype=np.float32)


@dataclass(frozen=True)
class Basis:
    """The part of the encoding that never looks at the label."""

    columns: Columns
    flagged: np.ndarray  # columns of the codes that get a missing flag
    scaler: Scaler

    @classmethod
    def fit(cls, codes: np.ndarray, is_category: np.ndarray) -> Self:
        columns = Columns.fit(codes, is_category)
        sample = columns.apply(codes[:: 1 + len(codes) // _ROWS_FOR_QUANTILES])
        flagged = _distinct(map(np.isnan, _each_column(codes)), _is_patchy)
        return cls(columns, flagged, Scaler.fit(sample))

    def apply(self, codes: np.ndarray) -> View:
        tree = self.columns.apply(codes)
        return View(tree, np.hstack([self.scaler.apply(tree), np.isnan(codes[:, self.flagged])]))


def _each_column(codes: np.ndarray) -> Iterator[np.ndarray]:
    return (codes[:, column] for column in range(codes.shape[1]))


def _is_patchy(missing: np.ndarray) -> bool:
    return bool(missing.any() and not missing.all())


def _distinct(columns: Iterable[np.ndarray], is_wanted: Callable[[np.ndarray], bool]) -> np.ndarray:
    """The first of each set of identical columns among those wanted."""
    first: dict[str, int] = {}
    for place, values in enumerate(columns):
        if is_wanted(values):
            first.setdefault(digest(values.tobytes()), place)
    return np.array(list(first.values()), dtype=int)
