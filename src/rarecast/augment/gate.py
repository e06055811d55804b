"""The checks that synthetic events must pass. Each allows for the noise in few rows.

Together they should refuse fresh real events less than once in fifty times, so each is set at
about a quarter of a percent.
"""

import math
from dataclasses import dataclass

import numpy as np
import xgboost
from scipy.stats import hypergeom, rankdata
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import NearestNeighbors

from rarecast.augment.layout import Layout
from rarecast.augment.space import Space
from rarecast.errors import DataError, listing

MOST_AUC = 0.70
# With plentiful events the permutation null alone would refuse every generator.
MMD2_FLOOR = 0.01
# A row is a copy within this share of the usual gap between real events.
COPY_RADIUS = 0.3
MOST_EXTRA_COPIES = 0.15
LEAST_DIVERSITY = 0.5
LEAST_ASSOCIATION = 0.35
FEWEST_ROWS = 6
_LEVEL = 0.0025
_ASSOCIATION_LEVEL = 0.02  # looser, because most of the relations must be gone as well
_MOST_ROWS = 400
_MOST_ASSOCIATED = 40
_PERMUTATIONS = 600
_FOREST = {
    "num_parallel_tree": 30, "max_depth": 6, "subsample": 0.63, "eta": 1, "lambda": 0,
    "max_bin": 64, "nthread": 1, "base_score": 0.5,
}  # fmt: skip


@dataclass(frozen=True)
class Gate:
    """`reasons` names each failed check."""

    passed: bool
    reasons: list[str]
    two_sample_auc: float
    auc_threshold: float
    mmd2: float
    mmd2_threshold: float
    copied_share: float
    diversity: float
    association_kept: float | None  # None where the real columns show none


def run_gate(
    real: np.ndarray,
    synthetic: np.ndarray,
    layout: Layout,
    names: list[str],
    rng: np.random.Generator,
) -> Gate:
    size = min(len(real), len(synthetic), _MOST_ROWS)
    if size < FEWEST_ROWS:
        raise DataError(
            f"Fidelity needs {FEWEST_ROWS} real and {FEWEST_ROWS} synthetic events; got "
            f"{len(real)} and {len(synthetic)}."
        )
    real, synthetic = rng.permutation(real), rng.permutation(synthetic)
    pooled = np.vstack([real[:size], synthetic[:size]])
    space = Space(layout, pooled)
    points = space.encode(pooled)
    # The first row is the true split into real and synthetic; the rest are its null.
    sides = np.tile(np.repeat([1, -1], size).astype(np.float32), (_PERMUTATIONS + 1, 1))
    sides[1:] = rng.permuted(sides[1:], axis=1)
    squared = euclidean_distances(points.astype(float), squared=True)
    reasons = []

    # Cross-validation makes the AUC about a third noisier than a fixed classifier's.
    auc, most_auc = _two_sample_auc(points), max(MOST_AUC, 0.5 + 1.55 / math.sqrt(size))
    if auc > most_auc:
        reasons.append(f"a forest tells the rows from real events (AUC {auc:.2f} > {most_auc:.2f})")

    mmd2, *null = _mmd2(squared, sides)
    most_mmd2 = max(float(np.quantile(null, 1 - _LEVEL)), MMD2_FLOOR)
    if mmd2 > most_mmd2:
        reasons.append(f"their distribution differs (MMD² {mmd2:.3f} > {most_mmd2:.3f})")

    copied, most_copied = _copying(space.encode(real), space.encode(synthetic[:_MOST_ROWS]))
    if copied > most_copied:
        reasons.append(f"{copied:.0%} of the rows are copies, or near copies, of real events")

    diversity = _diversity(squared)
    if diversity < min(LEAST_DIVERSITY, math.exp(-3.5 / math.sqrt(size))):
        reasons.append(
            f"they have collapsed (they lie {diversity:.0%} as far apart as real events do)"
        )

    kept, is_beyond_chance = _association_kept(points, layout, sides)
    if kept is not None and kept < LEAST_ASSOCIATION and is_beyond_chance:
        reasons.append(f"the relations between columns are lost ({max(kept, 0):.0%} are kept)")

    if lost := _losing_levels(real, synthetic, layout):
        where = listing(names[column] for column in lost)
        reasons.append(f"a category, or the missing values, are lost in {where}")
    return Gate(
        not reasons, reasons, auc, most_auc, float(mmd2), most_mmd2, copied, diversity, kept
    )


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


def _mmd2(squared: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Unbiased MMD² for each split of the rows."""
    size, apart = len(squared) // 2, squared[squared > 1e-9]
    kernel = np.exp(-squared / (2 * np.median(apart))) if apart.size else np.ones_like(squared)
    np.fill_diagonal(kernel, 0)
    contrast, total = ((sides @ kernel) * sides).sum(axis=1), kernel.sum()
    within, across = (total + contrast) / 2, (total - contrast) / 2
    return within / (size * (size - 1)) - across / size**2


def _copying(real: np.ndarray, synthetic: np.ndarray) -> tuple[float, float]:
    """The share of copies, and the most that honest rows would show.

    Where real events repeat one another, an honest generator repeats them as often.
    """
    finder = NearestNeighbors(algorithm="brute").fit(real.astype(float))
    own = finder.kneighbors(real[:_MOST_ROWS].astype(float), 2)[0][:, 1]
    gaps = own[own > 1e-4]
    radius = max(COPY_RADIUS * np.median(gaps) if gaps.size else 0, 1e-4)
    near = finder.kneighbors(synthetic.astype(float), 1)[0][:, 0] <= radius
    natural = own <= radius
    # Real rows are near in pairs, so their share has twice the usual variance.
    both = (near.mean() + natural.mean()) / 2
    noise = math.sqrt(both * (1 - both) * (1 / len(near) + 2 / len(natural)))
    return float(near.mean()), float(natural.mean() + np.clip(3 * noise, MOST_EXTRA_COPIES, 0.8))


def _diversity(squared: np.ndarray) -> float:
    """The typical gap between synthetic rows, over that between as many real ones."""
    size = len(squared) // 2
    apart = np.sqrt(squared) + np.diag(np.full(2 * size, np.inf))
    # The root keeps a few outliers from deciding it.
    real, made = (
        np.sqrt(apart[half, half].min(axis=1)).mean() ** 2 + 1e-3
        for half in (slice(size), slice(size, None))
    )
    return float(made / real)


def _association_kept(
    points: np.ndarray, layout: Layout, sides: np.ndarray
) -> tuple[float | None, bool]:
    """The slope of synthetic on clear real rank correlations, and if the real are surely larger."""
    singles = np.r_[np.arange(len(layout.numbers)), layout.flagged]
    owner = np.r_[singles, len(singles) + np.arange(len(layout.slots)).repeat(layout.slots)]
    ranks = rankdata(points, axis=0)
    spread = ranks.std(axis=0)
    # The commonest level says nothing that the others do not.
    spread[(len(singles) + np.cumsum(layout.slots) - layout.slots + 1)[layout.slots > 2]] = 0
    used = np.argsort(-spread, kind="stable")[: min(_MOST_ASSOCIATED, int(np.sum(spread > 0)))]
    scaled = ((ranks - ranks.mean(axis=0)) / (spread + 1e-12)).astype(np.float32)
    left, right = used[np.array(np.triu_indices(len(used), 1))]
    # Levels of one category exclude one another, whatever made them.
    apart = owner[left] != owner[right]
    products = scaled[:, left[apart]] * scaled[:, right[apart]]
    total, contrast = products.mean(axis=0), sides @ products / len(points)

    # A few strong relations would be lost among the many that are only noise.
    noise = products.std(axis=0) / math.sqrt(len(points) / 2) + 1e-6
    real, made = total + contrast, total - contrast
    strengths = [(np.abs(side) / noise - 1.5).clip(0) ** 2 for side in (real, made)]
    excess, *null = (strengths[0] - strengths[1]).sum(axis=1)
    clear = np.abs(real[0]) > 3 * noise
    if not clear.any():
        return None, False
    kept = real[0, clear] @ made[0, clear] / (real[0, clear] @ real[0, clear])
    return float(kept), bool(excess > np.quantile(null, 1 - _ASSOCIATION_LEVEL))


def _losing_levels(real: np.ndarray, synthetic: np.ndarray, layout: Layout) -> list[int]:
    """Columns with a level, or gaps, that the synthetic rows lack beyond any bad luck."""
    absent, n_tested = {}, 0
    for column in [*layout.categories, *layout.numbers[layout.flagged]]:
        ours, theirs = (
            np.nan_to_num(rows[:, column], nan=-2)
            if column in layout.categories
            else np.isnan(rows[:, column])
            for rows in (real, synthetic)
        )
        levels, counts = np.unique(ours, return_counts=True)
        n_tested += len(levels)
        absent[int(column)] = counts[~np.isin(levels, theirs)].max(initial=0)
    luck = hypergeom.pmf(0, len(real) + len(synthetic), list(absent.values()), len(synthetic))
    return [column for column, p in zip(absent, luck, strict=True) if p * n_tested < _LEVEL]
