"""Keeps synthetic events at a distance from the real ones that they were learned from."""

import math

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.neighbors import NearestNeighbors

from rarecast.augment.space import ROWS_AT_ONCE, Space
from rarecast.augment.task import Task

DROPPED_SHARE = 0.3
_FEWEST_CANDIDATES = 300
_MOST_EVENTS = 2000


def n_candidates(task: Task) -> int:
    return max(_FEWEST_CANDIDATES, math.ceil(task.n_rows / (1 - DROPPED_SHARE)) + 1)


def decode_apart(points: np.ndarray, space: Space, task: Task) -> np.ndarray:
    """The rows for `n_candidates` points, less those that hug a real event.

    A model of a few hundred events crowds around them more than new events would. Distance is
    judged against the gap from that event to its own nearest neighbour.
    """
    chunks = np.array_split(task.rng.permutation(len(points)), 1 + len(points) // ROWS_AT_ONCE)
    return np.vstack([_apart(points[rows], space, task) for rows in chunks])[: task.n_rows]


def _apart(points: np.ndarray, space: Space, task: Task) -> np.ndarray:
    events = task.rng.permutation(task.events)[:_MOST_EVENTS]
    both = space.encode(np.vstack([events, space.decode(points, task.rng)]))
    ranks = (rankdata(both, axis=0) / len(both)).astype(np.float32)
    real, made = ranks[: len(events)], ranks[len(events) :]
    gaps = NearestNeighbors(n_neighbors=1, algorithm="brute").fit(real).kneighbors()[0][:, 0]
    nearest, distance = pairwise_distances_argmin_min(made, real)
    apart = np.argsort(-(distance + 1e-3) / (gaps[nearest] + 1e-3), kind="stable")
    kept = task.rng.permutation(apart[: math.ceil(len(apart) * (1 - DROPPED_SHARE))])
    # Decoded again, so that the rows that stay have the right marginals among themselves.
    return space.decode(points[kept[: max(task.n_rows, len(events))]], task.rng)
