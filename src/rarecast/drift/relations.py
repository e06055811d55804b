"""Finds columns that move together in the reference, and the one at fault when they stop."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rarecast.drift.probes import RELATIONS, Probe, Question, only
from rarecast.drift.samples import Samples, thinned

_PARTNERS = 3
_WEAKEST = 0.4
_FEWEST_STANDARD_ERRORS = 5
# Partners are sought within blocks of columns, so that the cost is linear in the width.
_BLOCK = 1000
_MOST_ROWS = 1000
_FEWEST_TO_CENTRE = 20
_QUANTILES = (0.7, 0.93)

_RESIDUAL = Question("level", "relation", 0, "")
_APART = Question("share", "relation", RELATIONS / (_PARTNERS * len(_QUANTILES)), "")


def standardized(scores: np.ndarray, split: int) -> np.ndarray:
    return ((scores - np.nanmean(scores[:split])) / np.nanstd(scores[:split])).astype(np.float32)


def related_pairs(
    scores: dict[int, np.ndarray], samples: Samples
) -> Iterator[tuple[int, int, list[Probe]]]:
    """Pairs are chosen on some rows and tested on the rest, where luck no longer flatters them."""
    split = len(samples.reference)
    choosing = thinned(split, min(split // 2, _MOST_ROWS))
    columns = list(scores)
    for start in range(0, len(columns), _BLOCK):
        block = columns[start : start + _BLOCK]
        correlations = _correlations(np.array([scores[column][choosing] for column in block]))
        best = np.argsort(-np.abs(correlations), axis=1, kind="stable")[:, :_PARTNERS]
        pairs = {(min(a, b), max(a, b)) for a, row in enumerate(best) for b in row}
        for a, b in sorted(pair for pair in pairs if correlations[pair]):
            residual = scores[block[a]] - np.sign(correlations[a, b]) * scores[block[b]]
            residual[choosing] = np.nan
            if probes := _probes(_without_wobble(residual.astype(float), samples), split):
                yield block[a], block[b], probes


def _correlations(scores: np.ndarray) -> np.ndarray:
    """Over the rows that each pair shares; 0 where weak or unsure."""
    seen, filled = (~np.isnan(scores)).astype(np.float32), np.nan_to_num(scores)
    squares = filled**2 @ seen.T
    correlations = filled @ filled.T / np.sqrt(squares * squares.T)
    weakest = np.maximum(_WEAKEST, _FEWEST_STANDARD_ERRORS / np.sqrt(seen @ seen.T))
    np.fill_diagonal(correlations, 0)
    return np.where(np.abs(correlations) >= weakest, correlations, 0)


def _without_wobble(residual: np.ndarray, samples: Samples) -> np.ndarray:
    """Two sensors' levels may part for a day while their rows still move together."""
    cut = samples.stretches
    before, after = np.split(residual, [len(samples.reference)])
    if not cut or not cut.as_long_as_batch or cut.rows_in_each < _FEWEST_TO_CENTRE:
        return residual
    return np.concatenate([cut.clusters.centred(before), after - pd.Series(after).mean()])


def _probes(residual: np.ndarray, split: int) -> list[Probe]:
    seen, distance = ~np.isnan(residual), np.abs(residual)
    if not seen[:split].any():
        return []
    # The margin keeps rounding from parting two columns that are copies.
    usual = np.quantile(distance[:split][seen[:split]], _QUANTILES) + 0.05
    apart = [Probe(_APART, only(seen, distance > limit)) for limit in usual]
    return [Probe(_RESIDUAL, residual), *apart]


def blame(pairs: pd.DataFrame, broken: pd.Series, suspects: set[int]) -> dict[int, pd.Series]:
    """The few columns that explain every broken pair, each with its worst pair.

    `pairs` has columns `a`, `b` and `z`. Where nothing tells two columns apart, both are named.
    """
    ends = pd.concat(
        pairs.assign(column=pairs[one], partner=pairs[other], broken=broken)
        for one, other in ("ab", "ba")
    )
    claims = ends.groupby("column").agg(broken=("broken", "sum"), z=("z", "mean"))
    claims = claims.assign(suspect=claims.index.isin(suspects))[["suspect", "broken", "z"]]
    guilt = dict(zip(claims.index, claims.itertuples(index=False), strict=True))
    accused = ends[ends["broken"]].sort_values("z", ascending=False).groupby("column")
    blamed: dict[int, pd.Series] = {}
    for column, own in sorted(accused, key=lambda found: guilt[found[0]], reverse=True):
        unexplained = [
            partner not in blamed or guilt[partner] == guilt[column] for partner in own["partner"]
        ]
        if any(unexplained):
            blamed[column] = own[unexplained].iloc[0]
    return blamed
