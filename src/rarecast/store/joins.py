"""For each row, the latest side-table value that was true and known at its time.

DuckDB sees only keys, times and positions under our own names, so no user's text enters a query.
"""

import logging
from collections.abc import Callable

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from rarecast.errors import SettingsError, counted
from rarecast.store.manifest import CheckedFile
from rarecast.store.partitions import by_key
from rarecast.store.parts import Log
from rarecast.tables.codec import Kind
from rarecast.tables.keys import joint_key, moments
from rarecast.workspace.feature_settings import Join

log = logging.getLogger(__name__)

# A value is usable once it is both true and known. From then on the best usable value serves: the
# one that became true last or, of two that became true together, the one that was known last.
_LATEST = """
    WITH serving AS (
        SELECT key, since, position FROM side
        WINDOW so_far AS (
            PARTITION BY key ORDER BY since, true_at, known_at, position ROWS UNBOUNDED PRECEDING
        )
        QUALIFY true_at = max(true_at) OVER so_far
            AND since IS DISTINCT FROM lead(since) OVER so_far
    )
    SELECT asking.place, serving.position
    FROM asking ASOF JOIN serving ON asking.key = serving.key AND asking.time >= serving.since
"""


def joined_positions(
    join: Join,
    side: Log,
    keys: pd.Series,
    time: np.ndarray,
    arrival: Callable[[CheckedFile], float],
) -> np.ndarray:
    """For each row, a position in the side table's log, or -1.

    `keys` and `time` are the rows'; `arrival` places a side file's arrival in their time.
    """
    codes, distinct = pd.factorize(keys)
    values = _side_times(join, side, pa.array(distinct, pa.large_string()), arrival)
    positions = np.full(len(keys), -1)
    with duckdb.connect() as database:
        for known, asks in by_key(values["key"], np.where(np.isnan(time), -1, codes)):
            database.register("side", values.take(known))
            database.register(
                "asking",
                pa.table({"place": asks, "key": codes[asks].astype(np.int32), "time": time[asks]}),
            )
            found = database.sql(_LATEST).fetchnumpy()
            positions[found["place"]] = found["position"]
    return positions


def joined_values(
    join: Join, kinds: dict[str, Kind], side: Log, positions: np.ndarray
) -> pd.DataFrame:
    found = np.flatnonzero(positions >= 0)
    frame = side.read(kinds, positions[found]).set_axis(found)
    return frame.reindex(range(len(positions))).add_prefix(join.prefix)


def _side_times(
    join: Join, side: Log, wanted: pa.Array, arrival: Callable[[CheckedFile], float]
) -> pa.Table:
    """When each value of a wanted key became true, known and so usable."""
    text = pa.array(joint_key(side.read(dict.fromkeys(join.by, "category"))), pa.large_string())
    key = compute.index_in(text, wanted).fill_null(-1).to_numpy()
    del text
    position = np.flatnonzero(key >= 0)
    key, part = key[position], side.parts[position]

    def times(name: str | None, otherwise: float) -> np.ndarray:
        if name is None:
            return np.broadcast_to(otherwise, len(position))
        return moments(side.read({name: "number"}, position)[name])

    true_at, declared = times(join.time, -np.inf), times(join.available_at, np.nan)
    known_at = np.array([arrival(file) for file in side.files])[part]
    in_first_load = np.array([file.admission.load == 0 for file in side.files], dtype=bool)[part]
    at_once = in_first_load & ~_restates(key, true_at, part, in_first_load & np.isnan(declared))
    known_at = np.where(np.isnan(declared), np.where(at_once, true_at, known_at), declared)

    usable = ~np.isnan(true_at)
    if join.time is None:
        usable &= ~_in_doubt(join, key, part, known_at, in_first_load)
    columns = {"key": key, "true_at": true_at, "known_at": known_at, "position": position}
    times_table = pa.table(columns | {"since": np.maximum(true_at, known_at)})
    return times_table if usable.all() else times_table.filter(usable)


def _restates(
    key: np.ndarray, true_at: np.ndarray, part: np.ndarray, asked: np.ndarray
) -> np.ndarray:
    """A later file's word on the same key and time was not known then, even in a first load."""
    if not (asked & (part > part.min(initial=0))).any():
        return np.zeros(len(key), dtype=bool)
    return part > pd.Series(part).groupby([key, true_at], dropna=False).transform("min").to_numpy()


def _in_doubt(
    join: Join, key: np.ndarray, part: np.ndarray, known_at: np.ndarray, in_first_load: np.ndarray
) -> np.ndarray:
    """Without a time, nothing says which of a key's several rows in one file is meant."""
    rows = pd.DataFrame({"key": key, "part": part, "known_at": known_at})
    repeats = rows.duplicated(keep=False).to_numpy()
    if (repeats & in_first_load).any():
        raise SettingsError(
            f"The side table {join.join} has several rows for one {join.by[0]!r}. Give its join a "
            "time: the column that says when each became true."
        )
    if repeats.any():
        amount = counted(int(repeats.sum()), "row")
        log.info("%s: %s repeat a key within their file, and are not joined", join.join, amount)
    return repeats
