"""The paper's search for its members' weights, and the score that all its choices maximise."""

from itertools import product

import numpy as np

from rarecast.metrics.ranking import auprc

THRESHOLD = 0.5


def merit(y: np.ndarray, risk: np.ndarray) -> tuple[float, float]:
    """F1, with ties going to AUPRC."""
    flagged = risk >= THRESHOLD
    return float(2 * np.sum(flagged & y) / (flagged.sum() + y.sum())), auprc(y, risk)


def simplex_weights(risks: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The best weights for (rows, members): in steps of 0.1, then of 0.05 around the best."""

    def best(candidates: np.ndarray) -> np.ndarray:
        return max(candidates, key=lambda weights: merit(y, risks @ weights))

    coarse, fine = (simplex_grid(risks.shape[1], steps) for steps in (10, 20))
    return best(fine[np.abs(fine - best(coarse)).max(axis=1) < 0.101])


def simplex_grid(n_members: int, steps: int) -> np.ndarray:
    free = np.array(list(product(range(steps + 1), repeat=n_members - 1)))
    free = free[free.sum(axis=1) <= steps]
    return np.column_stack([free, steps - free.sum(axis=1)]) / steps
