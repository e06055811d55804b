"""Statistics of a row's earlier rows, as they were known when the row first came.

Later files therefore change no earlier row's features, and a row has the same values whether it
is scored today or learned from next year.
"""

import duckdb
import numpy as np
import pandas as pd

from rarecast.store.partitions import by_key
from rarecast.store.range_stats import range_stats
from rarecast.store.rows import NEVER
from rarecast.workspace.feature_settings import Stat

# Each view is the history that some rows could see: the versions of one key, as of one load.
_VIEWS = """
    WITH views AS (
        SELECT view, key, load, min(time) - $length AS start, max(time) AS stop
        FROM asking GROUP BY ALL
    )
    SELECT view, place FROM views JOIN history ON views.key = history.key
    WHERE time >= start AND time < stop AND since <= load AND load < until
"""


def window_stats(
    history: pd.DataFrame, asking: pd.DataFrame, length: float, stats: list[Stat]
) -> dict[Stat, np.ndarray]:
    """Over `time - length <= t < time`, for each of `asking`; NaN where it has no key or time.

    Both frames have a `key` (-1 for none) and a `time`. `history` has a `value`, and the loads
    `since` and `until` which it counted; `asking` has the `load` as of which it asks.
    """
    counts = (history["key"] >= 0) & history[["time", "value"]].notna().all(axis=1)
    can_ask = (asking["key"] >= 0) & asking["time"].notna()
    # Of a long history, few rows may be within reach.
    counts &= history["time"].between(asking["time"].min() - length, asking["time"].max())
    results = {stat: np.full(len(asking), np.nan) for stat in stats}
    for past, asks in by_key(history["key"].where(counts, -1), asking["key"].where(can_ask, -1)):
        found = _stats(history.iloc[past], asking.iloc[asks], length, stats)
        for stat in stats:
            results[stat][asks] = found[stat]
    return results


def _stats(
    history: pd.DataFrame, asking: pd.DataFrame, length: float, stats: list[Stat]
) -> dict[str, np.ndarray]:
    history, asking = _in_views(history, asking, length)
    order, first, last = _ranges(history, asking, "view", length)
    time, values = (history[name].to_numpy()[order] for name in ("time", "value"))
    found = range_stats(values, first, last, set(stats))
    latest = np.append(time, np.nan)[np.where(last > first, last - 1, -1)]
    found["time_since_last"] = asking["time"].to_numpy() - latest
    return found


def _in_views(
    history: pd.DataFrame, asking: pd.DataFrame, length: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Most rows saw just what counts today, and share one view. Only the others need their own."""
    now = NEVER - 1
    order, first, last = _ranges(history, asking, "key", length)
    since, until = (history[name].to_numpy(dtype=float)[order] for name in ("since", "until"))
    # A version that no longer counts concerns only the rows that came before it was replaced.
    settled = np.where(history["until"].to_numpy()[order] > now, since, np.maximum(since, until))
    is_stale = range_stats(settled, first, last, {"max"})["max"] > asking["load"].to_numpy()

    asking = asking.assign(load=np.where(is_stale, asking["load"], now))
    asking["view"] = asking.groupby(["key", "load"], sort=False).ngroup()
    with duckdb.connect() as database:
        database.register("asking", asking)
        database.register("history", history.assign(place=np.arange(len(history))))
        seen = database.sql(_VIEWS, params={"length": length}).fetchnumpy()
    return history.iloc[seen["place"]].assign(view=seen["view"]), asking


def _ranges(
    history: pd.DataFrame, asking: pd.DataFrame, group: str, length: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An order for the history, and where in it each asking row's window starts and stops."""
    times, rank = np.unique(history["time"].to_numpy(), return_inverse=True)
    slots = history[group].to_numpy(dtype=np.int64) * (len(times) + 1) + rank
    # Rows of one moment are ordered by value, so that their order of arrival changes no sum.
    order = np.lexsort((history["value"].to_numpy(), slots))
    start = asking[group].to_numpy(dtype=np.int64) * (len(times) + 1)
    slots, time = slots[order], asking["time"].to_numpy()
    first, last = (_places(slots, start + _places(times, time - back)) for back in (length, 0))
    return order, first, last


def _places(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Searching in order stays in the processor's cache, and is several times as fast."""
    order = np.argsort(values)
    places = np.empty(len(values), dtype=np.int64)
    places[order] = np.searchsorted(ordered, values[order])
    return places
