"""Finds differences, ratios and products of two columns that explain what a rough model misses.

Trees cut along one column at a time, so they need many events to trace a rule such as
`torque * speed > limit`, and a rare-event table has few.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
import xgboost
from scipy.special import expit

from rarecast.models.member import Rows

OPERATIONS = (np.subtract, np.divide, np.multiply)
MOST_PAIRS = 12
# A gain, in standard deviations of what random columns gain, that is worth a column.
LEAST_GAIN = 3.0
_MOST_COLUMNS = 64
_MOST_USES = 3
_FEWEST_VALUES = 11
_ROWS = 1024
_BINS = 16
_AT_ONCE = 256
_PILOT = {
    "objective": "binary:logistic", "max_depth": 3, "eta": 0.2, "lambda": 10, "max_bin": 64,
    "colsample_bytree": 0.6, "nthread": 1,
}  # fmt: skip


@dataclass(frozen=True)
class Pairs:
    terms: np.ndarray  # (n, 3): an operation and two columns, the best first
    gains: np.ndarray

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty((0, 3), dtype=int), np.empty(0))

    @classmethod
    def find(cls, rows: Rows, seed: int) -> Self:
        rng = np.random.default_rng(seed)
        rows = rows.sample(4000, rng)
        ordered = np.sort(rows.view.tree, axis=0)
        graded = np.flatnonzero((ordered[1:] > ordered[:-1]).sum(axis=0) + 1 >= _FEWEST_VALUES)
        if len(graded) < 2 or len(rows) < 4 * _BINS:
            return cls.none()

        risk, importance = _pilot(rows, seed)
        columns = np.sort(graded[np.argsort(-importance[graded], kind="stable")[:_MOST_COLUMNS]])
        both = columns[np.column_stack(np.triu_indices(len(columns), 1))]
        terms = np.vstack([np.insert(both, 0, op, axis=1) for op in range(len(OPERATIONS))])

        telling, residuals = _telling_rows(rows, risk, rng)
        values = np.ascontiguousarray(rows.view.tree[telling].T)
        gains = np.concatenate(
            [
                _gains(_combined(values, terms[start : start + _AT_ONCE]), residuals)
                for start in range(0, len(terms), _AT_ONCE)
            ]
        )
        gains -= _gains(values, residuals)[terms[:, 1:]].max(axis=1)
        by_chance = _gains(rng.random((_AT_ONCE, len(telling)), dtype=np.float32), residuals)
        gains /= max(by_chance.std(), 1e-6)
        chosen = _varied_best(terms, gains)
        return cls(terms[chosen], gains[chosen])

    def apply(self, tree: np.ndarray) -> np.ndarray:
        return _combined(tree.T, self.terms).T


def _combined(columns: np.ndarray, terms: np.ndarray) -> np.ndarray:
    values = np.empty((len(terms), columns.shape[1]), dtype=np.float32)
    with np.errstate(all="ignore"):
        for index, operation in enumerate(OPERATIONS):
            uses = terms[:, 0] == index
            values[uses] = operation(columns[terms[uses, 1]], columns[terms[uses, 2]])
    values[np.isinf(values)] = np.nan
    return values


def _pilot(rows: Rows, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A rough model's risk for its own rows, and how much it relies on each column."""
    matrix = xgboost.DMatrix(rows.view.tree, rows.y, weight=rows.weight, nthread=1)
    start = {"base_score": float(expit(rows.log_odds)), "seed": seed}
    pilot = xgboost.train(_PILOT | start, matrix, num_boost_round=20)
    gain = pilot.get_score(importance_type="total_gain")
    return pilot.predict(matrix), np.array([gain.get(f"f{i}", 0) for i in range(matrix.num_col())])


def _telling_rows(
    rows: Rows, risk: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A priority sample by size of residual, with each row's residual + 1j * curvature."""
    residual = rows.weight * (rows.y - risk)
    size = np.abs(residual) + 1e-12
    priority = size / rng.random(len(rows))
    order = np.argsort(-priority)
    count = min(_ROWS, len(rows)) // _BINS * _BINS
    # Shuffled, so that tied values fall into bins regardless of the label.
    kept = rng.permutation(order[:count])
    stands_for = np.maximum(1, priority[order[count:]].max(initial=0) / size)
    # As one complex number, the two are gathered and summed in one pass.
    both = stands_for * (residual + 1j * rows.weight * risk * (1 - risk))
    return kept, both[kept].astype(np.complex64)


def _gains(candidates: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """What a Newton step in each of a candidate's quantile bins would gain."""
    # NumPy's fast sort gives way to a slow one at the first NaN.
    order = np.argsort(np.fmin(candidates, np.inf), axis=1)
    sums = residuals[order].reshape(len(candidates), _BINS, -1).sum(axis=2)
    return (sums.real**2 / (sums.imag + 1)).sum(axis=1)


def _varied_best(terms: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """The best terms, with no two on the same columns and no column in many."""
    chosen: dict[tuple[int, int], int] = {}
    uses: Counter[int] = Counter()
    for term in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains >= LEAST_GAIN)]:
        _, left, right = terms[term]
        if (left, right) not in chosen and max(uses[left], uses[right]) < _MOST_USES:
            chosen[left, right] = term
            uses.update([left, right])
    return np.array(list(chosen.values())[:MOST_PAIRS], dtype=int)
