"""Turns a column into questions. Each scores every row, and asks whether the mean has moved."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri

from rarecast.drift.findings import Change
from rarecast.drift.samples import Samples

# How a column spends its part of the false-alarm rate. The sum is 1.
_LEVEL, _SHAPE, _MISSING, _ONE_VALUE, _UNSEEN, RELATIONS = 0.6, 0.15, 0.08, 0.01, 0.04, 0.12
_QUANTILES = np.array([0, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 1])
_MOST_LEVELS = 20
_FAR = 3  # in widths of the reference's range
_TRENDING = 0.5
_NEARLY_ALL = 0.95

# level: a normal score. The others are 0 or 1, and differ in what makes them wobble.
# share: follows the column's level. repeat: follows its runs of one value.
# fault: neither. learned: fitted to half of the batch, and so void if rows are alike.
Role = Literal["level", "share", "repeat", "fault", "learned"]


@dataclass(frozen=True)
class Question:
    role: Role
    change: Change
    weight: float
    # Wording, in which {now} and {was} stand for shares. With no `fall`, only a rise counts.
    rise: str
    fall: str = ""


@dataclass(frozen=True)
class Probe:
    question: Question
    scores: np.ndarray  # the reference's rows, then the batch's; NaN leaves a row out


def only(rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.where(rows, scores, np.nan)


def probes_for(cells: np.ndarray, numeric: bool, samples: Samples) -> list[Probe]:
    """The first is on missing cells; the second, if any, is the one that best sums up the rest."""
    split, seen = len(samples.reference), ~np.isnan(cells)
    if seen[split:].any():
        wording = "is missing in {now} of rows, against {was}"
        missing = Question("fault", "missing rate", _MISSING, wording, wording)
    else:
        missing = Question("fault", "dead", _MISSING, "is missing in every row, against {was}")
    probes = [Probe(missing, (~seen).astype(float))]
    if seen[:split].any() and seen[split:].any():
        found = (_of_numbers if numeric else _of_levels)(cells, samples)
        found += _of_one_value(cells, split)
        probes += [Probe(question, only(seen, scores)) for question, scores in found]
    return probes


Asked = list[tuple[Question, np.ndarray]]


def _of_numbers(cells: np.ndarray, samples: Samples) -> Asked:
    before = cells[: len(samples.reference)]
    known = np.sort(before[~np.isnan(before)])
    order, ranks = cells.argsort(), np.empty(len(cells))
    ranks[order] = known.searchsorted(cells[order]) + known.searchsorted(cells[order], "right")
    level = _within_reach(
        only(~np.isnan(cells), ndtri((ranks + 1) / (2 * len(known) + 2))), samples
    )

    edges = known[(_QUANTILES * (len(known) - 1)).round().astype(int)]
    distinct = np.unique(edges)
    tied = known.searchsorted(distinct, "right") - known.searchsorted(distinct) > 1
    above = [cells > edge for edge in distinct]
    above += [cells >= edge for edge in distinct[tied | (distinct == known[0])]]
    outside = [(cells < edges[step]) | (cells > edges[-1 - step]) for step in range(4)]
    weight = _SHAPE / (len(above) + len(outside))
    higher = Question("share", "shifted", weight, "is higher", "is lower")
    wider = Question("share", "shifted", weight, "varies more", "varies less")

    far = _far(cells, level, known[0], known[-1], samples)
    wording = "is far outside its usual range in {now} of rows"
    return [
        (Question("level", "shifted", _LEVEL, higher.rise, higher.fall), level),
        *((wider, rows) for rows in outside),
        *((higher, rows) for rows in above),
        (Question("fault", "shifted", _UNSEEN, wording), far),
    ]


def _within_reach(level: np.ndarray, samples: Samples) -> np.ndarray:
    """A value beyond those of 40 days is as rare as 1 in 40, however many rows the days have."""
    before = level[: len(samples.reference)]
    for clusters in [found.clusters for found in (samples.stretches, samples.entities) if found]:
        likeness = np.nan_to_num(clusters.likeness(before[:, None])[0])
        worth = len(before) / (1 + likeness**2 * (len(before) / clusters.count - 1))
        least = ndtri(0.5 / (worth + 1))
        level = level.clip(least, -least)
    return level


def _far(
    cells: np.ndarray, level: np.ndarray, low: float, high: float, samples: Samples
) -> np.ndarray:
    """Rows beyond any wobble. Ranks cannot tell them from rows just outside the range."""
    beyond = np.maximum(cells - high, low - cells)
    far = beyond > _FAR * (high - low)
    if not (samples.stretches and high > low and far.any()):
        return far
    before = cells[: len(samples.reference)]
    # With one value a day, the reference has shown little of its range.
    far &= ~(
        beyond <= _FAR * (high - low) * (1 + _FAR * samples.stretches.clusters.sameness(before))
    )
    # A column that counts up is bound to leave it.
    positions = np.flatnonzero(~np.isnan(before))
    trend = np.corrcoef(positions, level[positions])[0, 1]
    return far & (np.sign(cells - high) * trend < _TRENDING)


def _of_levels(cells: np.ndarray, samples: Samples) -> Asked:
    split, seen = len(samples.reference), ~np.isnan(cells)
    count = int(np.nanmax(cells)) + 1
    codes = np.where(seen, cells, count).astype(int)
    shares = [codes == level for level in range(min(count, _MOST_LEVELS))]
    if count > _MOST_LEVELS:
        shares += [codes <= edge for edge in np.quantile(codes[seen], [0.25, 0.5, 0.75])]
    wording = "has a different mix of categories"
    mix = Question("share", "shifted", _LEVEL / len(shares), wording, wording)
    asked = [(mix, rows) for rows in shares]

    if count > 2:
        # Many small moves add up. Half of the rows say which levels grew; the rest test that.
        learning = np.random.default_rng(0).random(len(cells)) < 0.5
        was, now = (
            np.bincount(codes[side][(learning & seen)[side]], minlength=count + 1)
            for side in (slice(split), slice(split, None))
        )
        grown = (now * was.sum() > was * now.sum())[codes]
        asked.append((Question("learned", "shifted", _SHAPE, wording), only(~learning, grown)))

    unseen = ~np.isin(codes[split:], codes[:split])
    wording = "has categories that were not seen before in {now} of rows"
    new = np.concatenate([_fleeting(codes[:split], samples), unseen])
    return [*asked, (Question("repeat", "new category", _UNSEEN, wording), new)]


def _fleeting(codes: np.ndarray, samples: Samples) -> np.ndarray:
    """Rows of the reference whose level would have been new too, had they come later."""
    owners = samples.entities.clusters.ids if samples.entities else np.arange(len(codes))
    fleeting = pd.Series(owners).groupby(codes).transform("nunique") == 1
    if samples.stretches:
        positions = pd.Series(np.arange(len(codes))).groupby(codes)
        fleeting |= positions.transform("max") - positions.transform("min") < len(codes) / 2
    return fleeting.to_numpy()


def _of_one_value(cells: np.ndarray, split: int) -> Asked:
    (values, was), (candidates, now) = (
        np.unique(side[~np.isnan(side)], return_counts=True) for side in np.split(cells, [split])
    )
    share, usual = now.max() / now.sum(), was.max() / was.sum()
    if now.max() == 1 or share < min(_NEARLY_ALL, max(2 * usual, 0.25)):
        return []
    # The value was picked for being common in the batch, from all of these.
    weight = _ONE_VALUE / (len(values) + len(candidates))
    change: Change = "stuck" if share > usual else "shifted"
    question = Question("repeat", change, weight, "holds one value in {now} of rows, against {was}")
    return [(question, cells == candidates[now.argmax()])]
