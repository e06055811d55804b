"""The focal loss, its grid, and the two ways to weight the classes."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

CLASS_BALANCE = 0.999


@dataclass(frozen=True)
class Focal:
    gamma: float  # at 0, this is the log-loss
    alpha: float  # the events' share of the weight


LOG_LOSS = Focal(0, 0.5)
# The paper's default comes first, so that a search cut short has tried it.
FOCAL_GRID = tuple(Focal(gamma, alpha) for gamma in (2, 1, 3) for alpha in (0.5, 0.25, 0.75))


def class_weights(y: np.ndarray, *, class_balanced: bool) -> np.ndarray:
    """For normal rows and events: by inverse frequency, or by inverse effective number."""
    counts = np.bincount(y, minlength=2)
    if not class_balanced:
        return len(y) / (2 * counts)
    weights = (1 - CLASS_BALANCE) / (1 - CLASS_BALANCE**counts)
    return 2 * weights / weights.sum()


def focal_losses(
    logits: torch.Tensor, y: torch.Tensor, gamma: torch.Tensor | float | None
) -> torch.Tensor:
    """Each row's -(1 - p)^gamma ln p, p being the true class's probability."""
    wrong = logits * (1 - 2 * y)
    losses = functional.softplus(wrong)
    return losses if gamma is None else losses * (gamma * functional.logsigmoid(wrong)).exp()
