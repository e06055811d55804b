"""ForestDiffusion (arXiv:2309.09968): at each level, XGBoost learns the way from noise."""

import math
from functools import partial

import numpy as np
import xgboost
from scipy import sparse

from rarecast.augment.layout import Layout
from rarecast.augment.space import LikeliestSpace
from rarecast.augment.task import IneligibleError, Task
from rarecast.models.compute import Compute

# The authors' 50 levels of 100 trees, on 100 copies, take many minutes for a few hundred events.
LEVELS = 20
TREES = 20
COPIES = 100
# Each event is paired with fresh noise up to COPIES times, within this many rows.
MOST_ROWS = 2000
MOST_COORDINATES = 300  # its time grows with their square
_MOST_ONE_HOT = 10
_BOOSTING = {"max_depth": 7, "eta": 0.3, "lambda": 0, "max_bin": 64, "nthread": 1}


def forest_diffusion(
    tasks: list[Task], compute: Compute, effort: float = 1, copies: int = COPIES, trees: int = TREES
) -> list[np.ndarray]:
    """`effort` scales the levels of noise."""
    return compute.map(
        partial(_generate, max(2, math.ceil(effort * LEVELS)), copies, trees, compute), tasks
    )


def _packing(layout: Layout) -> sparse.csr_array:
    """Takes a wide one-hot to binary digits of ±1. Its transpose scores each level's nearness."""
    blocks = [sparse.eye_array(len(layout.numbers) + len(layout.flagged))]
    for slots in layout.slots.tolist():
        digits = np.arange(slots)[:, None] >> np.arange((slots - 1).bit_length()) & 1
        blocks.append(2 * digits - 1 if slots > _MOST_ONE_HOT else sparse.eye_array(slots))
    return sparse.block_diag(blocks, "csr", np.float32)


def _generate(n_levels: int, copies: int, trees: int, compute: Compute, task: Task) -> np.ndarray:
    space, packing, rng = LikeliestSpace(task.layout, task.events), _packing(task.layout), task.rng
    points = space.encode(rng.permutation(task.events)[:MOST_ROWS]) @ packing
    low, span = points.min(axis=0), np.ptp(points, axis=0)
    varies = span > 0
    if varies.sum() > MOST_COORDINATES:
        raise IneligibleError(
            f"forest_diffusion takes at most {MOST_COORDINATES} numbers and category levels, and "
            f"these events have {varies.sum()}. Leave columns out, or use another method."
        )
    events = 2 * (points - low)[:, varies] / span[varies] - 1
    events = np.tile(events, (min(copies, MOST_ROWS // len(events)), 1))
    noise = rng.standard_normal(events.shape, dtype=np.float32)

    # Each level's trees move the new rows one Euler step, and are then let go.
    made = rng.standard_normal((task.n_rows, events.shape[1]), dtype=np.float32)
    time = 0.0
    while time < 1 - 1e-9 and varies.any():
        rows = xgboost.DMatrix(time * events + (1 - time) * noise, events - noise, nthread=1)
        velocity = xgboost.train(_BOOSTING, rows, trees).inplace_predict(made)
        step = 1 - time if compute.is_late else 1 / n_levels
        made, time = made + step * velocity.reshape(made.shape), time + step

    scaled = np.zeros((task.n_rows, len(span)))
    scaled[:, varies] = made.clip(-1, 1)
    return space.decode((low + (scaled + 1) / 2 * span) @ packing.T, rng)
