"""TabKDE (arXiv:2605.17642): on a copula, a real row moved by a learned distance."""

import warnings

import numpy as np
from scipy.stats import rankdata
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances
from sklearn.mixture import GaussianMixture

from rarecast.augment.layout import Layout
from rarecast.augment.space import Space
from rarecast.augment.task import Task
from rarecast.models.compute import Compute

HALVINGS = 100
MOST_COMPONENTS = 10
_MOST_EVENTS = 2000
_MOST_DISTANCES = 2000
_ROUNDS = 20


def tabkde(tasks: list[Task], compute: Compute) -> list[np.ndarray]:
    return [_generate(task, compute.seed) for task in tasks]


def _generate(task: Task, seed: int) -> np.ndarray:
    events, layout = task.events, task.layout
    ordinal = _ordinal(events, layout)
    copula = task.rng.permutation(rankdata(ordinal, axis=0) / len(events))[:_MOST_EVENTS]
    shares = _sample(copula, _radii(copula, task.rng, seed), task.n_rows, task.rng)

    codes = np.empty(shares.shape, dtype=events.dtype)
    for column in range(events.shape[1]):
        order = np.argsort(ordinal[:, column], kind="stable")
        values = events[order, column]
        place = (shares[:, column] * len(events) - 0.5).clip(0, len(events) - 1)
        codes[:, column] = values[place.round().astype(int)]
        if column in layout.numbers:
            between = np.interp(place, np.arange(len(events)), values)
            codes[:, column] = np.where(np.isnan(between), codes[:, column], between)
    numbers, real = codes[:, layout.numbers], events[:, layout.numbers]
    # Columns that are missing together in the real rows follow the first of them.
    for index in np.flatnonzero(layout.flag_of_number >= 0):
        is_missing = np.isnan(numbers[:, layout.flagged[layout.flag_of_number[index]]])
        filled = np.nan_to_num(numbers[:, index], nan=np.fmin.reduce(real[:, index]))
        numbers[:, index] = np.where(is_missing, np.nan, filled)
    codes[:, layout.numbers] = layout.tidy(numbers, real)
    return codes


def _ordinal(events: np.ndarray, layout: Layout) -> np.ndarray:
    """Missing numbers come first. Levels are ordered along the numbers' first component."""
    ordinal = np.nan_to_num(events.astype(float), nan=-np.inf, neginf=-np.inf)
    numbers = Space(layout, events).encode(events)[:, : len(layout.numbers)]
    component = np.linalg.svd(numbers, full_matrices=False)[0][:, 0] if numbers.size else None
    for column in layout.categories:
        _, level, counts = np.unique(ordinal[:, column], return_inverse=True, return_counts=True)
        key = counts if component is None else np.bincount(level, component) / counts
        ordinal[:, column] = rankdata(key, "ordinal")[level]
    return ordinal


def _radii(copula: np.ndarray, rng: np.random.Generator, seed: int) -> np.ndarray:
    """Draws from a mixture fitted to the distances between random halves' nearest rows."""
    between = pairwise_distances(copula)
    halves = (np.array_split(rng.permutation(len(copula)), 2) for _ in range(HALVINGS))
    nearest = np.concatenate([between[np.ix_(one, other)].min(axis=1) for one, other in halves])
    nearest = rng.permutation(nearest)[:_MOST_DISTANCES, None]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # from distances that repeat
        mixtures = [
            GaussianMixture(count, covariance_type="diag", random_state=seed).fit(nearest)
            for count in range(1, MOST_COMPONENTS + 1)
        ]
    radii = min(mixtures, key=lambda mixture: mixture.bic(nearest)).sample(10_000)[0][:, 0]
    return radii[radii > 0]


def _sample(
    copula: np.ndarray, radii: np.ndarray, n_rows: int, rng: np.random.Generator
) -> np.ndarray:
    _, spread, axes = np.linalg.svd(copula - copula.mean(axis=0), full_matrices=False)

    def directions(count: int) -> np.ndarray:
        drawn = (rng.standard_normal((count, len(spread))) * spread) @ axes
        return drawn / np.maximum(np.linalg.norm(drawn, axis=1, keepdims=True), 1e-12)

    made = np.empty((n_rows, copula.shape[1]))
    pending: np.ndarray = np.arange(n_rows)
    for _ in range(_ROUNDS):
        start, radius = rng.choice(copula, len(pending)), rng.choice(radii, (len(pending), 1))
        step = directions(len(pending))
        for _ in range(10 * copula.shape[1]):
            made[pending] = start + radius * step
            outside = (made[pending] < 0) | (made[pending] > 1)
            again = outside.any(axis=1)
            pending, outside = pending[again], outside[again]
            start, radius, step = start[again], radius[again], step[again]
            if not pending.size:
                return made
            # Only the coordinates outside are redrawn, and together they keep their length.
            fresh = directions(len(pending)) * outside
            fresh /= np.maximum(np.linalg.norm(fresh, axis=1, keepdims=True), 1e-12)
            fresh *= np.linalg.norm(step * outside, axis=1, keepdims=True)
            step = np.where(
                outside, np.where(outside.sum(1, keepdims=True) > 1, fresh, -step), step
            )
    return made.clip(0, 1)
