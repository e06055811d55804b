"""Precision and recall along a ranking. Tied scores count as one step, as in scikit-learn."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Curve:
    """One point for each distinct score, highest first."""

    threshold: np.ndarray
    precision: np.ndarray
    recall: np.ndarray
    flagged: np.ndarray


def precision_recall(y: np.ndarray, score: np.ndarray, weight: np.ndarray | None = None) -> Curve:
    order = np.argsort(-score)
    weight = np.ones(len(y)) if weight is None else weight[order]
    ends = np.append(np.flatnonzero(np.diff(score[order])), len(y) - 1)
    caught = np.cumsum(weight * y[order])[ends]
    flagged = np.cumsum(weight)[ends]
    return Curve(score[order][ends], caught / flagged, caught / caught[-1], flagged)


def auprc(y: np.ndarray, score: np.ndarray, weight: np.ndarray | None = None) -> float:
    """Average precision."""
    curve = precision_recall(y, score, weight)
    return float(np.diff(curve.recall, prepend=0) @ curve.precision)


def best_f1_threshold(y: np.ndarray, risk: np.ndarray, weight: np.ndarray | None = None) -> float:
    """Halfway between the last score that the best F1 flags and the first that it does not."""
    curve = precision_recall(y, risk, weight)
    f1 = 2 * curve.precision * curve.recall / np.maximum(curve.precision + curve.recall, 1e-12)
    best = int(np.argmax(f1))
    return float(curve.threshold[best : best + 2].mean())


def log_loss(y: np.ndarray, logit: np.ndarray, weight: np.ndarray) -> float:
    """The weighted sum, so that folds can be pooled by adding."""
    return float(weight @ np.logaddexp(0, np.where(y, -logit, logit)))
