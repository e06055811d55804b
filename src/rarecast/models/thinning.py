"""Bounds the training rows: every event, the hard normal rows, a sample of the rest."""

import numpy as np
import xgboost

from rarecast.models.compute import Compute
from rarecast.models.features import Columns
from rarecast.tables.splits import sample_classes

FEWEST_NORMALS = 12_000
NORMALS_PER_EVENT = 5
# With more events than this allows for, the normal rows would outgrow memory before they helped.
MOST_NORMALS = 250_000
_CELLS_AT_ONCE = 2_000_000


def thin(
    codes: np.ndarray, y: np.ndarray, columns: Columns, compute: Compute, generosity: float
) -> tuple[np.ndarray, np.ndarray]:
    """Positions of the rows kept, and the rows that each stands for."""
    budget = generosity * int(np.clip(NORMALS_PER_EVENT * y.sum(), FEWEST_NORMALS, MOST_NORMALS))
    if (~y).sum() <= 1.2 * budget:
        return np.arange(len(y)), np.ones(len(y))

    rng = np.random.default_rng(compute.seed)
    hardness = np.sqrt(_pilot_risk(codes, y, columns, compute, rng))[~y]
    # A third of the budget is spread evenly, which bounds any row's weight.
    keep = np.ones(len(y))
    keep[~y] = np.minimum(1, budget * (2 * hardness / hardness.sum() + 1 / len(hardness)) / 3)
    kept = np.flatnonzero(rng.random(len(y)) < keep)
    return kept, 1 / keep[kept]


def _pilot_risk(
    codes: np.ndarray, y: np.ndarray, columns: Columns, compute: Compute, rng: np.random.Generator
) -> np.ndarray:
    """A rough model of all folds' rows. It only guides sampling, which the weights undo."""
    rows, _ = sample_classes(y, 2000, 8000, rng)
    settings = {"objective": "binary:logistic", "max_depth": 4, "max_bin": 64}
    sample = xgboost.DMatrix(columns.apply(codes[rows]), y[rows], nthread=compute.threads)
    pilot = xgboost.train(settings | {"nthread": compute.threads}, sample, num_boost_round=30)
    at_once = max(1000, _CELLS_AT_ONCE // codes.shape[1])
    return np.concatenate(
        [
            pilot.inplace_predict(columns.apply(codes[start : start + at_once]))
            for start in range(0, len(y), at_once)
        ]
    )
