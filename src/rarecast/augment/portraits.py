"""What the report draws of each candidate. It holds shares and positions, and no cell's value."""

from typing import Any

import numpy as np
from scipy.stats import ks_2samp
from sklearn.manifold import TSNE

from rarecast.augment.layout import Layout
from rarecast.augment.resemblance import association_gaps, level_shares
from rarecast.augment.space import CopulaSpace

_MARGINALS = 6
_ASSOCIATED = 12
_BARS = 12
_POINTS = 80


def portray(
    real: np.ndarray,
    normals: np.ndarray,
    made: dict[str, np.ndarray],
    layout: Layout,
    names: list[str],
) -> dict[str, Any]:
    """The columns drawn are those in which events differ most from normal rows."""
    if not made:
        return {}
    filled = [np.nan_to_num(rows, nan=-np.inf) for rows in (real, normals)]
    telling = np.argsort(-ks_2samp(*filled, method="asymp").statistic, kind="stable")
    columns = telling[:_ASSOCIATED]
    size = min(_POINTS, len(real), *map(len, made.values()))
    real_places, *places = _embedding([rows[:size] for rows in (real, *made.values())], layout)
    return {
        "columns": [names[column] for column in columns],
        "real_places": real_places,
        "candidates": {
            method: {
                "marginals": [
                    _bars(real[:, c], rows[:, c], c in layout.categories).round(3).tolist()
                    for c in columns[:_MARGINALS]
                ],
                "association_gaps": association_gaps(real, rows, columns, layout).round(2).tolist(),
                "places": own_places,
            }
            for (method, rows), own_places in zip(made.items(), places, strict=True)
        },
    }


def _bars(real: np.ndarray, synthetic: np.ndarray, is_category: bool) -> np.ndarray:
    """Real and synthetic shares: of levels, or of equal stretches and then of missing values."""
    known = np.unique(real[~np.isnan(real)])
    if is_category or len(known) <= _BARS:
        return level_shares(real, synthetic)[:, :_BARS]
    low, high = np.nanquantile(real, [0.02, 0.98])
    edges = np.linspace(low, high, _BARS + 1)[1:-1]
    bars = [np.where(np.isnan(v), _BARS, np.searchsorted(edges, v)) for v in (real, synthetic)]
    n_bars = max(bar.max() for bar in bars) + 1
    return np.array([np.bincount(bar, minlength=n_bars) / len(bar) for bar in bars])


def _embedding(sets: list[np.ndarray], layout: Layout) -> list[list[list[int]]]:
    """One t-SNE of all sets, so that the real events stay put from picture to picture."""
    points = CopulaSpace(layout, sets[0]).encode(np.vstack(sets))
    tsne = TSNE(perplexity=min(30, len(points) / 4), init="random", max_iter=500, random_state=0)
    places = tsne.fit_transform(points)
    places = 100 * (places - places.min(axis=0)) / (np.ptp(places, axis=0) + 1e-9)
    return places.round().astype(int).reshape(len(sets), -1, 2).tolist()
