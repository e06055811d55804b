"""The generator paper's measures of marginals and associations. They inform, and do not gate."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import find_peaks
from scipy.spatial.distance import jensenshannon
from scipy.stats import gaussian_kde, skew

from rarecast.augment.layout import Layout

_MOST_ROWS = 1000
_ROWS_FOR_TAU = 300
_MOST_ASSOCIATED = 60
_KDE_POINTS = 500


@dataclass(frozen=True)
class Resemblance:
    """A measure is None where the table has no column of its kind."""

    valid_share: float | None = None
    skew: float | None = None
    flagged_skew: float | None = None
    peaks: float | None = None
    flagged_peaks: float | None = None  # the one measure of which more is better
    js: float | None = None
    flagged_js: float | None = None
    cad: float | None = None


def measure_resemblance(real: np.ndarray, synthetic: np.ndarray, layout: Layout) -> Resemblance:
    valid = _valid(real, synthetic, layout)
    real, synthetic = (r[:: 1 + len(r) // _MOST_ROWS].astype(float) for r in (real, synthetic))
    skews, modes = (
        np.array([[measure(rows[:, c]) for c in layout.numbers] for rows in (real, synthetic)])
        for measure in (_skew, _modes)
    )
    skew_gaps, is_odd = np.abs(skews[0] - skews[1]), (np.abs(skews[0]) > 1) | (modes[0] >= 2)
    shares = [level_shares(real[:, c], synthetic[:, c]) for c in layout.categories]
    js = np.array([jensenshannon(*pair, base=2) for pair in shares])
    is_uneven = [jensenshannon(p[p > 0], np.ones(np.sum(p > 0)), base=2) > 0.3 for p, _ in shares]
    columns = np.arange(real.shape[1])[:: 1 + (real.shape[1] - 1) // _MOST_ASSOCIATED]
    gaps = association_gaps(real, synthetic, columns, layout)
    return Resemblance(
        valid_share=_mean(valid),
        skew=_mean(skew_gaps),
        flagged_skew=_mean(skew_gaps[is_odd]),
        peaks=_mean(modes[0] != modes[1]),
        flagged_peaks=_mean((modes[0] == modes[1])[is_odd]),
        js=_mean(js),
        flagged_js=_mean(js[np.array(is_uneven, dtype=bool)]),
        cad=_mean(np.abs(gaps[np.triu_indices(len(columns), 1)])),
    )


def _mean(values: np.ndarray) -> float | None:
    return float(np.nan_to_num(values).mean()) if values.size else None


def _valid(real: np.ndarray, synthetic: np.ndarray, layout: Layout) -> np.ndarray:
    """Rows that are in range, whole where real ones are, of known levels and within the rules."""
    numbers, made = real[:, layout.numbers], synthetic[:, layout.numbers]
    is_whole = ~(numbers % 1 > 0).any(axis=0)
    wrong = (made < np.fmin.reduce(numbers)) | (made > np.fmax.reduce(numbers))
    sound = [~(wrong | (is_whole & (made % 1 > 0))).any(axis=1)]
    for column in layout.categories:
        sound.append(
            np.isin(synthetic[:, column], real[:, column]) | np.isnan(synthetic[:, column])
        )
    return np.all([*sound, *(rule.holds(synthetic) for rule in layout.rules)], axis=0)


def _shape(values: np.ndarray) -> np.ndarray:
    """The known values from 0 to 1, where SciPy's moments stay finite. Empty if none differ."""
    known = values[~np.isnan(values)]
    if not known.size or not np.ptp(known):
        return known[:0]
    return (known - known.min()) / np.ptp(known)


def _skew(values: np.ndarray) -> float:
    return float(skew(shape)) if (shape := _shape(values)).size else 0


def _modes(values: np.ndarray) -> int:
    """Peaks of a Gaussian KDE with Scott's bandwidth, of at least 5% prominence."""
    if not (shape := _shape(values)).size:
        return 1
    density = gaussian_kde(shape)(np.linspace(-0.15, 1.15, _KDE_POINTS))
    return len(find_peaks(density, prominence=0.05 * density.max())[0])


def level_shares(real: np.ndarray, synthetic: np.ndarray) -> np.ndarray:
    """(2, levels), over the levels that either has. Missing is a level."""
    levels, level = np.unique(np.r_[real, synthetic], return_inverse=True)
    parts = np.split(level, [len(real)])
    return np.array([np.bincount(part, minlength=len(levels)) / len(part) for part in parts])


def association_gaps(
    real: np.ndarray, synthetic: np.ndarray, columns: np.ndarray, layout: Layout
) -> np.ndarray:
    is_category = np.isin(columns, layout.categories)
    ours, theirs = (
        associations(rows[:: 1 + len(rows) // _ROWS_FOR_TAU, columns].astype(float), is_category)
        for rows in (real, synthetic)
    )
    return theirs - ours


def associations(rows: np.ndarray, is_category: np.ndarray) -> np.ndarray:
    """Kendall's tau-b for two numbers, eta for a mixed pair, and Cramér's V for two categories."""
    first, second = np.triu_indices(len(rows), 1)
    signs = np.nan_to_num(np.sign(rows[first] - rows[second])).astype(np.float32)
    agreement = (signs.T @ signs).astype(float)
    matrix = agreement / np.sqrt(np.outer(agreement.diagonal(), agreement.diagonal()) + 1e-12)

    values = np.ma.masked_invalid(rows)
    centred = (values - values.mean(axis=0)).filled(0)
    one_hots = {}
    for column in np.flatnonzero(is_category):
        level = np.unique(rows[:, column], return_inverse=True)[1]
        one_hots[column] = one_hot = np.eye(level.max() + 1)[level]
        between = (one_hot.T @ centred) ** 2 / np.maximum(one_hot.T @ ~np.isnan(rows), 1)
        eta = np.sqrt(between.sum(axis=0) / ((centred**2).sum(axis=0) + 1e-12))
        matrix[column] = matrix[:, column] = eta
    for column, one_hot in one_hots.items():
        for other, others in one_hots.items():
            matrix[column, other] = _cramers_v(one_hot.T @ others)
    return matrix


def _cramers_v(counts: np.ndarray) -> float:
    """With Bergsma's correction for bias."""
    n, spare = counts.sum(), np.array(counts.shape) - 1
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / n
    excess = ((counts - expected) ** 2 / expected).sum() / n - spare.prod() / (n - 1)
    room = (spare - spare**2 / (n - 1)).min()
    return float(np.sqrt(max(excess, 0) / room)) if room > 0 else 0
