"""Calibrates the members' logits and blends them, from real out-of-fold rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from rarecast.metrics.ranking import log_loss

# In units of log-loss: the events must supply this much evidence to move a weight by 1.
SHRINKAGE = 20.0
# Above 0, so that a blend of noise still ranks its rows.
LEAST_WEIGHT = 1e-3


@dataclass(frozen=True)
class Blend:
    slopes: np.ndarray  # each member's calibration
    weights: np.ndarray
    intercept: float

    @classmethod
    def fit(cls, logits: np.ndarray, y: np.ndarray, weight: np.ndarray) -> Self:
        """`logits` is (rows, members)."""
        # A slope starts from 1 and is barely held, so separable rows cannot send it to infinity.
        slopes = np.array([_logistic(one[:, None], y, weight, 1.0, 0.3)[0][0] for one in logits.T])
        weights, intercept = _logistic(logits * slopes, y, weight, 1 / len(slopes), SHRINKAGE)
        idle = weights <= LEAST_WEIGHT
        if not idle.all():
            # At 0 a member need not be scored. Its mean stays, in the intercept.
            intercept += float(logits.mean(axis=0) @ (slopes * weights * idle))
            weights = np.where(idle, 0, weights)
        return cls(slopes, weights, intercept)

    def logit(self, logits: np.ndarray) -> np.ndarray:
        return logits @ (self.slopes * self.weights) + self.intercept


def _logistic(
    x: np.ndarray, y: np.ndarray, weight: np.ndarray, prior: float, shrinkage: float
) -> tuple[np.ndarray, float]:
    """Non-negative coefficients, shrunk toward `prior`, and a free intercept."""
    centre = x.mean(axis=0)
    design = np.column_stack([x - centre, np.ones(len(x))])

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        logit = design @ point
        away = np.append(point[:-1] - prior, 0)
        loss = log_loss(y, logit, weight) + shrinkage * away @ away
        return loss, (weight * (expit(logit) - y)) @ design + 2 * shrinkage * away

    start = np.append(np.full(x.shape[1], prior), np.log(weight[y].sum() / weight[~y].sum()))
    bounds = [(LEAST_WEIGHT, None)] * x.shape[1] + [(None, None)]
    best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return best[:-1], float(best[-1] - centre @ best[:-1])
