"""Chooses the rows to compare, and says which of them belong together."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from rarecast.drift.dependence import Entities, Stretches
from rarecast.errors import DataError, suggestion
from rarecast.tables.codec import (
    as_dates,
    as_frame,
    as_seconds,
    as_text,
    is_duration,
    kind_of,
    require_columns,
)

_MOST_ROWS = 20_000
_FEWEST_STRETCHES, _ENOUGH_STRETCHES = 8, 500
_SHORTEST_STRETCH = 4


@dataclass(frozen=True)
class Samples:
    """The columns to test. With `stretches`, the reference is in time order."""

    reference: pd.DataFrame
    batch: pd.DataFrame
    stretches: Stretches | None
    entities: Entities | None


def draw_samples(reference: Any, batch: Any, time: Any, groups: str | None) -> Samples:
    reference, batch = as_frame(reference), as_frame(batch)
    if not len(reference) or not len(batch):
        raise DataError(f"Both need rows; got {len(reference)} and {len(batch)}.")
    time_name = str(time) if types.is_scalar(time) and time is not None else None
    group_name = None if groups is None else str(groups)
    roles = [name for name in (time_name, group_name) if name is not None]
    for name in roles:
        if name not in reference:
            raise DataError(f"reference has no column {name!r}. {suggestion(name, reference)}")
    tested = [
        name for name, values in reference.items()
        if name not in roles and kind_of(values) != "date"
    ]  # fmt: skip
    require_columns(batch, tested if group_name is None else [*tested, group_name])

    rows, stretches = thinned(len(reference)), None
    if time is not None:
        times = pd.Series(time if time_name is None else reference[time_name])
        if len(times) != len(reference):
            raise DataError(f"time must hold one value for each of {len(reference)} rows.")
        rows, stretches = _in_stretches(times, batch.get(time_name), len(batch)) or (rows, None)
    reference, batch = reference.iloc[rows], batch.iloc[thinned(len(batch))]
    entities = None if group_name is None else _entities(reference[group_name], batch[group_name])
    return Samples(reference[tested], batch[tested], stretches, entities)


def thinned(count: int, most: int = _MOST_ROWS) -> np.ndarray:
    """Positions in order, drawn at random: every nth row could be the same machine's."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def _in_stretches(
    times: pd.Series, batch_times: pd.Series | None, batch_rows: int
) -> tuple[np.ndarray, Stretches] | None:
    """Rows in time order, cut as long as the batch is. None if time cannot order them."""
    clock = _clock(times)
    order = np.argsort(clock, kind="stable")
    clock = clock[order]
    if len(clock) < 2 * _SHORTEST_STRETCH or not (clock > clock[0]).any():
        return None
    covered = batch_rows
    if batch_times is not None and kind_of(batch_times) == kind_of(times):
        # A burst of many rows in a short time strays as far as a short stretch does.
        span = np.ptp(known) if (known := _finite(_clock(batch_times))).size else np.inf
        starts = _finite(clock)[thinned(len(_finite(clock)))]
        within = clock.searchsorted(starts + span, "right") - clock.searchsorted(starts)
        # One stamp for a whole batch, among finer ones, says nothing of its length.
        if span or np.median(within) >= _SHORTEST_STRETCH:
            covered = min(covered, int(np.median(within)))
    length = max(min(covered, len(clock) // _FEWEST_STRETCHES), _SHORTEST_STRETCH)

    # Whole stretches go first, so that those which stay keep enough rows.
    stretch = np.arange(len(clock)) // length
    chosen = thinned(int(stretch[-1]) + 1, max(_ENOUGH_STRETCHES, _MOST_ROWS // length))
    kept = np.flatnonzero(np.isin(stretch, chosen))
    kept = kept[thinned(len(kept))]
    return order[kept], Stretches(kept, length, covered, len(np.unique(clock)))


def _finite(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)]


def _clock(times: pd.Series) -> np.ndarray:
    """Times as numbers. Text that is neither dates nor numbers counts in its sorted order."""
    if is_duration(times):
        times = as_seconds(times)
    if types.is_numeric_dtype(times):
        return times.to_numpy(dtype=float, na_value=np.nan)
    if kind_of(times) != "date":
        numbers = pd.to_numeric(as_text(times), errors="coerce")
        if numbers.count() == times.count():
            return numbers.to_numpy(dtype=float, na_value=np.nan)
    if (dates := as_dates(times)).count() == times.count():
        return (dates - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    return as_text(times).astype(object).rank(method="dense").to_numpy()


def _entities(before: pd.Series, after: pd.Series) -> Entities:
    ids = pd.factorize(pd.concat([as_text(before), as_text(after)]))[0]
    nameless = ids < 0
    ids[nameless] = ids.max() + 1 + np.arange(nameless.sum())
    return Entities(ids[: len(before)], ids[len(before) :])
