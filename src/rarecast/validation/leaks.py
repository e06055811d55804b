"""Columns that give the label away, as one filled in after the event does."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import gammaln

from rarecast.errors import counted
from rarecast.tables.keys import moments

# The chance that a column with no bearing on the label would look so, in any one of its forms.
_LOG_FLUKE = np.log(1e-9)
_FEWEST_IN_LEVEL = 5
_MOST_ROWS_RANKED = 50_000


@dataclass(frozen=True)
class Leak:
    settles: bool  # without exception
    words: str
    strength: float = 1


def find_leak(values: pd.Series, is_event: np.ndarray) -> Leak | None:
    blank = values.isna().to_numpy()
    numbers = moments(values) if values.dtype.kind in "fM" else None
    if numbers is None:
        levels = pd.factorize(values, use_na_sentinel=False)[0]
        rule, flag = _purest_levels(levels, is_event), levels != np.bincount(levels).argmax()
    else:
        rule = _best_cut(numbers, is_event)
        flag = ~blank & (numbers != np.median(numbers[~blank])) if not blank.all() else ~blank
    rules = [rule, blank, ~blank, flag, rule | blank]

    if any(_settles(r, is_event) and r.sum() == is_event.sum() for r in rules) or (
        _settles(flag[~blank], is_event[~blank]) and flag.sum() == is_event[~blank].sum()
    ):
        return Leak(True, "it settles the label without exception")
    # A flag for one kind of event: nearly always at rest, and never set in a normal row.
    for marks in (flag, ~blank):
        if _settles(marks, is_event):
            return Leak(True, f"all {marks.sum():,} rows in which it is set are events")
    if numbers is None and _settles(rule, is_event) and rule.sum() >= is_event.sum() / 2:
        return Leak(
            True, f"some of its values mean an event without exception, in {rule.sum():,} rows"
        )

    best = max(rules, key=lambda r: _agreement(r.sum(), is_event[r].sum(), is_event))
    caught, marked = int(is_event[best].sum()), int(best.sum())
    agreement, lift = (
        _agreement(marked, caught, is_event),
        caught / max(marked, 1) / is_event.mean(),
    )
    if caught >= 2 * _FEWEST_IN_LEVEL and (agreement >= 0.7 or (agreement >= 0.5 and lift >= 8)):
        return Leak(
            False,
            f"alone, it finds {caught:,} of the {is_event.sum():,} events with "
            f"{counted(marked - caught, 'false alarm')}",
            float(agreement),
        )
    return None


def _settles(marks: np.ndarray, is_event: np.ndarray) -> bool:
    """Every marked row is an event, and they are too many for that to be luck."""
    count, events, rows = marks.sum(), is_event.sum(), len(is_event)
    if not count or not is_event[marks].all():
        return False
    log_chance = (
        gammaln([events + 1, rows - count + 1]).sum()
        - gammaln([events - count + 1, rows + 1]).sum()
    )
    return bool(log_chance < _LOG_FLUKE)


def _agreement(
    marked: np.ndarray | int, caught: np.ndarray | int, is_event: np.ndarray
) -> np.ndarray:
    """Matthews' correlation between a rule and the label."""
    rows, events = float(len(is_event)), float(is_event.sum())
    spread = np.sqrt(np.maximum(marked * (rows - marked) * events * (rows - events), 1))
    return np.asarray((caught * rows - marked * events) / spread)


def _purest_levels(levels: np.ndarray, is_event: np.ndarray) -> np.ndarray:
    rows, events = np.bincount(levels), np.bincount(levels, weights=is_event)
    # A rare level is pure by luck, unless it is one of a few.
    counts = (rows >= _FEWEST_IN_LEVEL) | (
        len(rows) * 2 * _FEWEST_IN_LEVEL <= len(levels) and len(rows) <= 20
    )
    return np.asarray((counts & (events > rows / 2))[levels])


def _best_cut(numbers: np.ndarray, is_event: np.ndarray) -> np.ndarray:
    """The rows on the events' side of the most telling threshold."""
    stride = 1 + len(numbers) // _MOST_ROWS_RANKED
    sampled = ~np.isnan(numbers) & (is_event | (np.arange(len(numbers)) % stride == 0))
    if not (sampled & is_event).any():
        return np.zeros(len(numbers), dtype=bool)
    distinct, level = np.unique(numbers[sampled], return_inverse=True)
    events = np.bincount(level, weights=is_event[sampled])
    rows = events + stride * np.bincount(level, weights=~is_event[sampled])
    up_to = _agreement(rows.cumsum(), events.cumsum(), is_event)
    from_on = _agreement(rows[::-1].cumsum(), events[::-1].cumsum(), is_event)[::-1]
    if up_to.max() > from_on.max():
        return np.asarray(numbers <= distinct[up_to.argmax()])
    return np.asarray(numbers >= distinct[from_on.argmax()])
