"""The papers' tests. A block is a row of a frame, a method is a column, and more is better."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.multitest import multipletests

from rarecast.metrics.ranking import auprc

LEVEL = 0.05
SWAPS = 2000


def permutation_p(y: np.ndarray, one: np.ndarray, other: np.ndarray, groups: np.ndarray) -> float:
    """That two models' AUPRC differ by chance: their ranks are swapped for random groups."""
    one, other, groups = stats.rankdata(one), stats.rankdata(other), pd.factorize(groups)[0]

    def gap(swapped: np.ndarray) -> float:
        return abs(
            auprc(y, np.where(swapped, other, one)) - auprc(y, np.where(swapped, one, other))
        )

    rng, seen = np.random.default_rng(0), gap(np.zeros(len(y), dtype=bool))
    gaps = np.array([gap(rng.random(groups.max() + 1)[groups] < 0.5) for _ in range(SWAPS)])
    return float(1 + np.sum(gaps >= seen - 1e-12)) / (SWAPS + 1)


@dataclass(frozen=True)
class Ranking:
    ranks: pd.Series  # the mean over blocks, best first; 1 is the best possible
    friedman_p: float
    critical_difference: float
    nemenyi_p: dict[tuple[str, str], float]  # the better of each pair comes first


def rank_methods(blocks: pd.DataFrame) -> Ranking:
    """Friedman's test of three or more methods, and Nemenyi's of each pair."""
    n, k = blocks.shape
    ranks = blocks.rank(axis=1, ascending=False).mean().sort_values(kind="stable")
    all_tie = (blocks.nunique(axis=1) == 1).all()
    p_value = 1 if all_tie else stats.friedmanchisquare(*blocks.to_numpy().T).pvalue
    null = stats.studentized_range(k, np.inf, scale=np.sqrt(k * (k + 1) / (12 * n)))
    pairs = {(a, b): float(null.sf(ranks[b] - ranks[a])) for a, b in combinations(ranks.index, 2)}
    return Ranking(ranks, float(p_value), float(null.isf(LEVEL)), pairs)


def wilcoxon_holm(differences: pd.DataFrame) -> pd.DataFrame:
    """For each column, the two-sided p-value of its median being 0, and that after Holm."""
    p = [stats.wilcoxon(d).pvalue if d.any() else 1.0 for _, d in differences.items()]
    corrected = multipletests(p, method="holm")[1]
    return pd.DataFrame({"p": p, "p_holm": corrected}, index=differences.columns)


def trend_p(blocks: pd.DataFrame) -> float:
    """Page's test that each column does better than the one before."""
    # The exact method would truncate the halves that tied ranks give.
    return float(stats.page_trend_test(blocks.to_numpy(), method="asymptotic").pvalue)
