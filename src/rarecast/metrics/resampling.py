"""Intervals on AUPRC, and on the difference between two models, resampling whole groups."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import pdtr

N_DRAWS = 1000
# A bootstrap holds the models still. Cross-fitted ones share their flukes, which doubles the
# variance, and a forward test is of another fit than the one that serves.
WIDENING = {"cross-fitted": np.sqrt(2), "forward": 1.2}
_CELLS_AT_ONCE = 1_000_000
# Fetching one unit's weight from far in memory costs as much as fetching this many.
_FEWEST_DRAWS_AT_ONCE = 8
_TABLE_BITS = 12


def auprc_draws(
    y: np.ndarray, scores: list[np.ndarray], groups: np.ndarray, n_draws: int = N_DRAWS
) -> np.ndarray:
    """Poisson-bootstrap AUPRC, (models, draws). All models see the same resampled groups."""
    return _draws(y, scores, groups, n_draws, lambda gained, precision: (gained * precision).sum(0))


def precision_band(
    y: np.ndarray, score: np.ndarray, groups: np.ndarray, recalls: np.ndarray
) -> np.ndarray:
    """The central 95% of the precision at each of these recalls, (2, recalls)."""

    def at_recalls(gained: np.ndarray, precision: np.ndarray) -> np.ndarray:
        steps = [np.searchsorted(recall, recalls - 1e-5) for recall in gained.cumsum(0).T]
        return np.take_along_axis(precision, np.minimum(steps, len(gained) - 1).T, axis=0)

    (draws,) = _draws(y, [score], groups, N_DRAWS // 2, at_recalls)
    return np.quantile(draws, [0.025, 0.975], axis=1)


def _draws(
    y: np.ndarray,
    scores: list[np.ndarray],
    groups: np.ndarray,
    n_draws: int,
    measure: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> np.ndarray:
    """`measure` gets the recall gained and the precision at each step, (steps, draws)."""
    # AUPRC depends only on how many rows lie between one event's score and the next.
    steps = [np.searchsorted(np.unique(-score[y]), -score) for score in scores]
    units, copies, counts_for_unit = _units(y, steps, pd.factorize(groups)[0])
    shape = (max(step.max() for step in steps) + 1, len(copies))
    tallies = [
        [
            csr_array(
                (np.ones(rows.sum(), dtype=np.float32), (step[rows], units[rows])), shape=shape
            )
            for rows in (y, counts_for_unit)
        ]
        for step in steps
    ]

    rng = np.random.default_rng(0)
    draws: list[list[np.ndarray]] = [[] for _ in scores]
    at_once = max(_FEWEST_DRAWS_AT_ONCE, _CELLS_AT_ONCE // int(max(shape)))
    for start in range(0, n_draws, at_once):
        weights = _poisson(copies, min(at_once, n_draws - start), rng)
        for model, (events, rows) in enumerate(tallies):
            caught = events @ weights
            precision = caught.cumsum(0) / np.maximum((rows @ weights).cumsum(0), 1)
            draws[model].append(measure(caught / np.maximum(caught.sum(0), 1), precision))
    return np.array([np.concatenate(pieces, axis=-1) for pieces in draws], dtype=float)


def _poisson(means: np.ndarray, n_draws: int, rng: np.random.Generator) -> np.ndarray:
    """Nearly all means are small, and looking those draws up is several times as fast."""
    tables = _small_poissons()
    rows = np.where(means <= len(tables), means - 1, 0).astype(np.uint16)[:, None] << _TABLE_BITS
    picks = rng.integers(1 << _TABLE_BITS, size=(len(means), n_draws), dtype=np.uint16)
    weights = tables.ravel()[picks + rows]
    large = means > len(tables)
    weights[large] = rng.poisson(means[large, None], (large.sum(), n_draws))
    return np.asarray(weights)


@cache
def _small_poissons() -> np.ndarray:
    """Evenly spaced quantiles, for means of 1 to 16."""
    shares = (np.arange(1 << _TABLE_BITS) + 0.5) / (1 << _TABLE_BITS)
    below = pdtr(np.arange(60), np.arange(1, 17)[:, None])
    return np.array([np.searchsorted(row, shares) for row in below], dtype=np.float32)


def _units(
    y: np.ndarray, steps: list[np.ndarray], groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's unit of resampling, each unit's copies, and the rows that stand for a unit.

    Lone normal rows on the same steps are interchangeable, so one Poisson draw serves them all.
    """
    lone = ~y & (np.bincount(groups)[groups] == 1)
    cell = np.ravel_multi_index(steps, [step.max() + 1 for step in steps])
    _, first, units, sizes = np.unique(
        np.where(lone, -1 - cell, groups),
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    stands_for_unit = ~lone
    stands_for_unit[first] = True
    return units, np.where(lone[first], sizes, 1), stands_for_unit


def interval(draws: np.ndarray) -> tuple[float, float]:
    """The central 95% of the draws."""
    low, high = np.quantile(draws, [0.025, 0.975])
    return float(low), float(high)
