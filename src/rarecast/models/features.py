"""What the members see: a table's codes as one matrix for trees and one for the others."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from rarecast.errors import DataError

MOST_LEVELS = 24
MOST_TREE_COLUMNS = 200
MOST_DENSE_COLUMNS = 96
_KNOTS = 65
_ROWS_FOR_QUANTILES = 50_000


@dataclass(frozen=True)
class View:
    """The same rows twice: `tree` keeps raw values and NaN; `dense` is normalised and complete."""

    tree: np.ndarray
    dense: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> "View":
        return View(self.tree[rows], self.dense[rows])


@dataclass(frozen=True)
class NormalScores:
    """Maps each column through its quantiles to a standard normal; missing becomes 0."""

    knots: np.ndarray  # (columns, knots)
    scores: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        shares = (np.arange(_KNOTS) + 0.5) / _KNOTS
        knots, scores = np.zeros((2, values.shape[1], _KNOTS + 2))
        for index, column in enumerate(values[:: 1 + len(values) // _ROWS_FOR_QUANTILES].T):
            known = np.sort(column[~np.isnan(column)])
            if known.size:
                knots[index] = known[np.r_[0, (shares * known.size).astype(int), -1]]
                below, up_to = (np.searchsorted(known, knots[index], s) for s in ("left", "right"))
                scores[index] = ndtri((below + up_to) / (2 * known.size))
        return cls(knots, scores)

    def apply(self, values: np.ndarray) -> np.ndarray:
        normal = np.empty(values.shape, dtype=np.float32, order="F")
        for index, (knots, scores) in enumerate(zip(self.knots, self.scores, strict=True)):
            normal[:, index] = np.interp(values[:, index], knots, scores)
        normal[np.isnan(values)] = 0
        return normal


@dataclass(frozen=True)
class Basis:
    """The part of the encoding that never looks at the label."""

    numbers: np.ndarray  # columns of the codes that are used as they are
    indicators: np.ndarray  # (n, 2): a category's column and one of its levels
    flagged: np.ndarray  # columns of the codes that get a missing flag
    normal: NormalScores

    @classmethod
    def fit(cls, codes: np.ndarray, is_category: np.ndarray) -> Self:
        missing = np.isnan(codes)
        varies = np.fmax.reduce(codes) > np.fmin.reduce(codes)
        patchy = missing.any(axis=0) & ~missing.all(axis=0)
        numbers, indicators = [], []
        for column in _distinct(codes, varies | patchy):
            if not is_category[column]:
                numbers.append(column)
                continue
            n_levels = int(np.nanmax(codes[:, column])) + 1
            if n_levels > MOST_LEVELS:
                # Levels are numbered by frequency, so the code says how common a level is.
                numbers.append(column)
            indicators += [(column, level) for level in range(min(n_levels, MOST_LEVELS))]
            if n_levels == 2:
                indicators.pop()
        if not numbers and not indicators:
            raise DataError("No feature column varies from row to row. Add columns to learn from.")
        used = np.array(numbers, dtype=int), np.array(indicators, dtype=int).reshape(-1, 2)
        return cls(*used, _distinct(missing, patchy), NormalScores.fit(_raw(codes, *used)))

    def raw(self, codes: np.ndarray) -> np.ndarray:
        return _raw(codes, self.numbers, self.indicators)

    def apply(self, codes: np.ndarray) -> View:
        tree = self.raw(codes)
        return View(tree, np.hstack([self.normal.apply(tree), np.isnan(codes[:, self.flagged])]))


def _distinct(matrix: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The first of each set of identical columns among those wanted."""
    first: dict[bytes, int] = {}
    for column in np.flatnonzero(wanted):
        first.setdefault(matrix[:, column].tobytes(), int(column))
    return np.array(list(first.values()), dtype=int)


def _raw(codes: np.ndarray, numbers: np.ndarray, indicators: np.ndarray) -> np.ndarray:
    levels = codes[:, indicators[:, 0]]
    one_hot = np.where(np.isnan(levels), levels, levels == indicators[:, 1])
    return np.hstack([codes[:, numbers], one_hot], dtype=np.float32)


@dataclass(frozen=True)
class FoldFeatures:
    """The part of the encoding that learns from labels, so from one fold's training rows."""

    tree_columns: np.ndarray
    dense_columns: np.ndarray

    @classmethod
    def fit(cls, base: View, y: np.ndarray) -> Self:
        relevance = _relevance(base.dense, y)
        return cls(
            _best(relevance[: base.tree.shape[1]], MOST_TREE_COLUMNS),
            _best(relevance, MOST_DENSE_COLUMNS),
        )

    def apply(self, base: View) -> View:
        return View(base.tree[:, self.tree_columns], base.dense[:, self.dense_columns])


def _relevance(dense: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How much a column's level, or its distance from the middle, moves with the label."""
    centred_label = (y - y.mean()).astype(np.float32)
    level, spread = (
        (centred_label @ values) ** 2 / (values.var(axis=0) + 1e-6)
        for values in (dense, np.abs(dense))
    )
    return level + spread / 2


def _best(relevance: np.ndarray, most: int) -> np.ndarray:
    return np.sort(np.argsort(-relevance, kind="stable")[:most])
