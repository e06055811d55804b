"""Have a model's scores moved, and has it got worse? Each is judged against its held-out rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc
from scipy.stats import mannwhitneyu

from rarecast.metrics.ranking import auprc

# These tests are repeated for every batch, so each is held to a tenth of the inputs' rate.
_LEVEL = 0.001
# Scores must move by the first factor, and surely by the second: held-out scores come from
# smaller models than the one that serves, and differ a little from its own.
_FACTOR, _SURE_FACTOR = 2, 1.5
_FEWEST_STRETCHES = 4
_WORSE, _STILL_WORSE = 0.75, 0.85  # of the held-out AUPRC


@dataclass(frozen=True)
class Movement:
    """Of the mean of risks, or of flags."""

    was: float
    now: float
    drifted: bool
    lingers: bool  # too far off to call an incident over


def movement(reference: np.ndarray, batch: np.ndarray, in_time_order: bool = False) -> Movement:
    """Rare events live in the top scores, whose doubling a test of the whole shape would miss."""
    was, now = float(reference.mean()), float(batch.mean())
    # A sum of risks is as noisy as a count of this much risk apiece.
    both = np.concatenate([reference, batch]).astype(float)
    unit = both @ both / both.sum() if both @ both else 1.0
    before, after = reference.sum() / unit, batch.sum() / unit
    low = high = was
    if in_time_order:
        stretches = np.array_split(reference, max(_FEWEST_STRETCHES, len(reference) // len(batch)))
        means = [stretch.mean() for stretch in stretches if len(stretch)]
        low, high = min(means), max(means)

    def surely_more(count: float, rows: int, other: float, other_rows: int) -> bool:
        share = _SURE_FACTOR * rows / (_SURE_FACTOR * rows + other_rows)
        return bool(count > 0 and betainc(count, other + 1, share) <= _LEVEL)

    rose = now > max(_FACTOR * was, 1.25 * high) and surely_more(
        after, len(batch), before, len(reference)
    )
    fell = now < min(was / _FACTOR, low / 1.25) and surely_more(
        before, len(reference), after, len(batch)
    )
    lingers = not min(was / _SURE_FACTOR, low) <= now <= max(was * _SURE_FACTOR, high)
    return Movement(was, now, bool(rose or fell), lingers)


@dataclass(frozen=True)
class Figures:
    rows: int
    events: float
    auprc: float
    precision: float | None
    recall: float


def measured(y: np.ndarray, risk: np.ndarray, flag: np.ndarray) -> Figures:
    return _figures(y, flag, auprc(y, risk))


def estimated(risk: np.ndarray, flag: np.ndarray) -> Figures:
    """What calibrated risks promise. It cannot see a change in what causes events."""
    ranked = np.sort(risk)[::-1]
    precision = (1 + ranked.cumsum() - ranked) / np.arange(1, len(ranked) + 1)
    return _figures(risk, flag, float(ranked @ precision / ranked.sum()))


def _figures(events: np.ndarray, flag: np.ndarray, area: float) -> Figures:
    caught, total = float(events[flag].sum()), float(events.sum())
    precision = caught / int(flag.sum()) if flag.any() else None
    return Figures(len(flag), total, area, precision, caught / total)


@dataclass(frozen=True)
class Loss:
    was: float
    now: float  # the AUPRC at the held-out rows' event rate, since it rises and falls with that
    worse: bool
    lingers: bool


def loss(held_y: np.ndarray, held_risk: np.ndarray, y: np.ndarray, risk: np.ndarray) -> Loss:
    """Both sets of rows need events and normal rows."""
    odds = [labels.sum() / (~labels).sum() for labels in (held_y, y)]
    was, now = auprc(held_y, held_risk), auprc(y, risk, np.where(y, odds[0] / odds[1], 1))
    steps = min((~held_y).sum(), (~y).sum())
    places = [np.floor(steps * _outranked(*rows)) for rows in ((y, risk), (held_y, held_risk))]
    p_value = mannwhitneyu(*places, alternative="greater").pvalue
    worse = p_value <= _LEVEL and now <= _WORSE * was
    return Loss(was, now, bool(worse), bool(p_value <= 0.05 and now <= _STILL_WORSE * was))


def _outranked(y: np.ndarray, risk: np.ndarray) -> np.ndarray:
    """For each event, the share of normal rows with a higher risk."""
    normal = np.sort(risk[~y])
    return 1 - np.searchsorted(normal, risk[y], side="right") / len(normal)
