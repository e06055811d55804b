"""Does a model rank events above normal rows more than luck would?"""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from scipy.stats import pearson3, skew

CHANCE_LEVEL = 0.01
N_PERMUTATIONS = 19_999
_GROUPS_IN_A_BAND = 20
_MOST_EVENT_DRAWS = 60_000_000


def chance_p_value(
    y: np.ndarray, score: np.ndarray, groups: np.ndarray, *, cross_fitted: bool
) -> float:
    """A permutation test in which a group's events move together to a group of similar size.

    The statistic is the events' total log-rank score. Like AUPRC it dwells on the top of the
    list, but one lucky row cannot swing it.
    """
    merit = -np.log((pd.Series(-score).rank().to_numpy() - 0.5) / len(score))
    # A table with very many events is tested on a sample of them, in whole groups.
    rng = np.random.default_rng(0)
    groups = pd.factorize(groups)[0]
    kept_share = _MOST_EVENT_DRAWS / N_PERMUTATIONS / y.sum()
    sampled = y & (rng.random(groups.max() + 1) < kept_share)[groups]
    tested = sampled if len(np.unique(groups[sampled])) >= 500 else y

    totals = _permuted_totals(tested, merit, groups, rng)
    p_value = (1 + np.sum(totals >= merit[tested].sum() - 1e-9)) / (N_PERMUTATIONS + 1)
    if merit[tested].sum() > totals.max() and totals.std():
        # A much repeated test needs a smaller p than counting can give, so the tail is fitted.
        fitted = pearson3(max(skew(totals), 0), totals.mean(), totals.std())
        p_value = np.clip(fitted.sf(merit[tested].sum()), 1e-300, p_value)
    if cross_fitted and p_value < 0.5:
        # A fluke shared by two folds is counted twice, as each is scored by a model of the
        # other. That doubles the statistic's variance on noise, which no permutation shows.
        return float(ndtr(ndtri(p_value) / np.sqrt(2)))
    return float(p_value)


def _permuted_totals(
    y: np.ndarray, merit: np.ndarray, groups: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    order = np.argsort(groups, kind="stable")
    y, merit, groups = y[order], merit[order], groups[order]
    sizes = np.bincount(groups)
    starts = np.cumsum(sizes) - sizes
    place = (np.arange(len(y)) - starts[groups] + 0.5) / sizes[groups]

    totals = np.zeros(N_PERMUTATIONS)
    for band in _size_bands(sizes):
        events = np.flatnonzero(y & np.isin(groups, band))
        if not events.size:
            continue
        movers, mover_of_event = np.unique(groups[events], return_inverse=True)
        for draw in range(N_PERMUTATIONS):
            hosts = band[rng.choice(len(band), len(movers), replace=False)][mover_of_event]
            # Turning the block keeps runs of events intact, and breaks their tie to the scores.
            turned = (place[events] + rng.random(len(movers))[mover_of_event]) % 1
            totals[draw] += merit[starts[hosts] + (turned * sizes[hosts]).astype(int)].sum()
    return totals


def _size_bands(sizes: np.ndarray) -> list[np.ndarray]:
    """Groups within a factor of two in size, merged until each band has enough to permute."""
    scale = np.ceil(np.log2(sizes))
    bands: list[np.ndarray] = []
    for step in np.unique(scale)[::-1]:
        members = np.flatnonzero(scale == step)
        if bands and min(len(bands[-1]), len(members)) < _GROUPS_IN_A_BAND:
            bands[-1] = np.concatenate([bands[-1], members])
        else:
            bands.append(members)
    return bands
