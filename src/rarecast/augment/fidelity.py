"""How like real events synthetic ones are, and the gate on that."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xgboost
from scipy.stats import rankdata
from sklearn.metrics.pairwise import euclidean_distances

from rarecast.augment.space import Layout, Space
from rarecast.errors import DataError
from rarecast.metrics.ranking import auprc
from rarecast.models.compute import Compute
from rarecast.models.features import Basis
from rarecast.models.linear import fit_linear
from rarecast.models.member import Fold, Rows, held_out_logits
from rarecast.tables.codec import Codec, as_frame, require_columns
from rarecast.tables.splits import row_hashes

MOST_AUC = 0.70
# With plentiful events the permutation null alone would refuse every generator.
MMD2_FLOOR = 0.01
MOST_COPIED = 0.5
FEWEST_ROWS = 6
_MOST_ROWS = 400
_PERMUTATIONS = 200
_FOREST = {
    "num_parallel_tree": 30, "max_depth": 6, "subsample": 0.63, "eta": 1, "lambda": 0,
    "max_bin": 64, "nthread": 1, "base_score": 0.5,
}  # fmt: skip


@dataclass(frozen=True)
class Fidelity:
    """`reasons` names each failed check. TSTR is there only when normal rows were given."""

    passed: bool
    reasons: list[str]
    two_sample_auc: float
    mmd2: float
    mmd2_threshold: float
    copied_share: float
    tstr_auprc: float | None


def check_fidelity(
    real: Any, synthetic: Any, *, normal: Any = None, random_state: int | None = 0
) -> Fidelity:
    """Compare synthetic events with real ones. Passing is no claim of anonymity.

    With `normal` rows, TSTR is measured too: a logistic model learns from the synthetic events
    and half of the normal rows, and is scored on the real events and the other half.
    """
    frames = [as_frame(rows) for rows in (real, synthetic, normal) if rows is not None]
    for frame in frames:
        require_columns(frame, list(frames[0].columns))
    codec = Codec.fit(pd.concat([frame[frames[0].columns] for frame in frames]))
    real_codes, made, *normals = (codec.encode(frame) for frame in frames)
    rng = np.random.default_rng(random_state)
    tstr = None
    if normals:
        basis = Basis.fit(np.vstack([real_codes, made, *normals]), codec.is_category)
        train, held = (
            Rows(basis.apply(half), np.zeros(len(half), dtype=bool), np.ones(len(half)))
            for half in np.array_split(rng.permutation(normals[0]), 2)
        )
        fold = Fold(train.plus_events(basis.apply(made)), held.plus_events(basis.apply(real_codes)))
        tstr = tstr_auprc([fold])
    return judge_fidelity(real_codes, made, codec.is_category, tstr, rng)


def tstr_auprc(folds: list[Fold]) -> float:
    """Train on synthetic, test on real: `folds` train on no real event."""
    logits = held_out_logits(fit_linear(folds, Compute("cpu", 1, 0)), folds)
    y = np.concatenate([fold.held.y for fold in folds])
    return auprc(y, logits, np.concatenate([fold.held.weight for fold in folds]))


def judge_fidelity(
    real: np.ndarray,
    synthetic: np.ndarray,
    is_category: np.ndarray,
    tstr: float | None,
    rng: np.random.Generator,
) -> Fidelity:
    size = min(len(real), len(synthetic), _MOST_ROWS)
    if size < FEWEST_ROWS:
        raise DataError(
            f"Fidelity needs {FEWEST_ROWS} real and {FEWEST_ROWS} synthetic events; got "
            f"{len(real)} and {len(synthetic)}."
        )
    real_hashes = row_hashes(real)
    # Where real events repeat one another, an honest generator repeats them as often.
    copied = float(np.isin(row_hashes(synthetic), real_hashes).mean())
    natural = float(pd.Series(real_hashes).duplicated(keep=False).mean())

    pooled = np.vstack([rng.permutation(rows)[:size] for rows in (real, synthetic)])
    points = Space(Layout.fit(pooled, is_category), pooled).encode(pooled)
    auc = _two_sample_auc(points)
    mmd2, null = _mmd2(points, rng)
    threshold = max(float(np.quantile(null, 0.99)), MMD2_FLOOR)

    reasons = []
    if auc > MOST_AUC:
        reasons.append(f"a forest tells the rows from real events (AUC {auc:.2f} > {MOST_AUC:.2f})")
    if mmd2 > threshold:
        reasons.append(f"their distribution differs (MMD² {mmd2:.3f} > {threshold:.3f})")
    if copied > natural + MOST_COPIED:
        reasons.append(f"{copied:.0%} of the rows are copies of real events")
    return Fidelity(not reasons, reasons, auc, mmd2, threshold, copied, tstr)


def _two_sample_auc(points: np.ndarray) -> float:
    """The first half of `points` is real. A random forest, cross-validated."""
    size = len(points) // 2
    is_synthetic = np.arange(2 * size) >= size
    part = np.tile(np.arange(size) % 3, 2)
    settings = _FOREST | {"colsample_bynode": points.shape[1] ** -0.5}
    votes = np.empty(len(points))
    for held in (part == index for index in range(3)):
        rows = xgboost.DMatrix(points[~held], is_synthetic[~held], nthread=1)
        votes[held] = xgboost.train(settings, rows, 1).inplace_predict(points[held])
    return float((rankdata(votes)[is_synthetic].mean() - (size + 1) / 2) / size)


def _mmd2(points: np.ndarray, rng: np.random.Generator) -> tuple[float, np.ndarray]:
    """Unbiased MMD² between the two halves of `points`, and its permutation null."""
    size = len(points) // 2
    squared = euclidean_distances(points.astype(float), squared=True)
    apart = squared[squared > 1e-9]
    kernel = np.exp(-squared / (2 * np.median(apart))) if apart.size else np.ones_like(squared)
    np.fill_diagonal(kernel, 0)
    sides = np.tile(np.repeat([1.0, -1.0], size), (_PERMUTATIONS + 1, 1))
    sides[1:] = rng.permuted(sides[1:], axis=1)
    contrast, total = ((sides @ kernel) * sides).sum(axis=1), kernel.sum()
    within, across = (total + contrast) / 2, (total - contrast) / 2
    values = within / (size * (size - 1)) - across / size**2
    return float(values[0]), values[1:]
