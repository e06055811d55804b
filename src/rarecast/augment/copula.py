"""A mixture of local Gaussians on a copula: one around each event, shaped by its neighbours.

A single Gaussian copula misses clusters and curves, and interpolating between two events nearly
copies them. A neighbourhood of about a quarter of the events follows the shape without either.
"""

import numpy as np
from scipy.sparse import csr_array
from sklearn.neighbors import NearestNeighbors

from rarecast.augment.distance import decode_apart, n_candidates
from rarecast.augment.space import ROWS_AT_ONCE, CopulaSpace
from rarecast.augment.task import Task
from rarecast.models.compute import Compute

NEIGHBOURHOOD = 0.25
_NEIGHBOURS = (10, 120)  # the fewest and the most
_MOST_EVENTS = 2000
# Differing in a level, in a gap or in a column's usual value, against one standard deviation.
_DISCRETE_DISTANCE = 2.0


def copula(tasks: list[Task], compute: Compute) -> list[np.ndarray]:
    return compute.map(_generate, tasks)


def _generate(task: Task) -> np.ndarray:
    space, rng = CopulaSpace(task.layout, task.events), task.rng
    events = rng.permutation(task.events)[:_MOST_EVENTS]
    points = space.encode(events)
    neighbours, weights = _neighbourhoods(_places(points, len(task.layout.numbers)))
    centres = np.resize(np.arange(len(events)), n_candidates(task))
    made = [
        _draw(points, neighbours[chunk], weights[chunk], rng)
        for chunk in np.array_split(centres, 1 + len(centres) // ROWS_AT_ONCE)
    ]
    return decode_apart(np.vstack(made), space, task)


def _places(points: np.ndarray, n_numbers: int) -> np.ndarray:
    numbers, discrete = points[:, :n_numbers], points[:, n_numbers:]
    spikes = []
    for values in numbers.T:
        distinct, counts = np.unique(values, return_counts=True)
        if 0.1 < counts.max() / len(values) < 0.9:
            spikes.append(values == distinct[counts.argmax()])
    return np.column_stack([numbers, _DISCRETE_DISTANCE * np.column_stack([discrete, *spikes])])


def _neighbourhoods(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each event's nearest events, itself included, and their weights."""
    size = min(len(places), int(np.clip(NEIGHBOURHOOD * len(places), *_NEIGHBOURS)))
    others = NearestNeighbors(n_neighbors=size - 1, algorithm="brute").fit(places).kneighbors()[1]
    neighbours = np.column_stack([np.arange(len(places)), others])
    weights = np.ones(neighbours.shape)
    # Central events are in most neighbourhoods. Balancing gives every event the same say.
    for _ in range(20):
        weights /= np.bincount(neighbours.ravel(), weights.ravel())[neighbours]
        weights /= weights.sum(axis=1, keepdims=True)
    return neighbours, weights


def _draw(
    points: np.ndarray, neighbours: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A random combination of the neighbours has their mean and covariance, without forming it."""
    noise = np.sqrt(weights) * rng.standard_normal(weights.shape)
    mix = (weights * (1 - noise.sum(axis=1, keepdims=True)) + noise).astype(np.float32)
    starts = np.arange(len(mix) + 1) * mix.shape[1]
    return csr_array((mix.ravel(), neighbours.ravel(), starts), (len(mix), len(points))) @ points
