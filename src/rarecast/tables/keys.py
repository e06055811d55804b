"""What identifies a row: its id, its contents, its entity and its time."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from rarecast.tables.codec import as_text
from rarecast.tables.markers import MARKERS
from rarecast.tables.spilling import Frame

# The columns that a stored row carries besides the user's, none of which begins with a space.
ID, EVENT, ROW, CONTENT = " id", " event", " row", " content"
MICROSECONDS_A_DAY = 86_400e6
_NOBODY = (*MARKERS, "unknown", "unk", "anonymous", "guest")


def joint_key(frame: Frame) -> pd.Series:
    """One text for each row's values; missing if any of them is."""
    key, *others = (as_text(values) for _, values in frame.items())
    for other in others:
        key = key + "\x1f" + other
    return key


def known_entities(values: pd.Series, placeholders: Collection[str]) -> pd.Series:
    """Rows filed under "unknown" have nothing to do with one another."""
    return values.mask(values.str.lower().isin(_NOBODY) | values.isin(placeholders))


def content_hashes(frame: Frame) -> np.ndarray:
    """Equal for equal rows, whatever the columns' order. An absent column equals an empty one."""
    total = np.zeros(len(frame), dtype=np.uint64)
    salts = pd.util.hash_array(frame.columns.to_numpy(dtype=object))
    for salt, (_, values) in zip(salts, frame.items(), strict=True):
        total += np.where(values.isna(), np.uint64(0), pd.util.hash_array(_hashes(values) ^ salt))
    return total


def _hashes(values: pd.Series) -> np.ndarray:
    if isinstance(values.dtype, pd.StringDtype):
        # Only the distinct texts become Python objects.
        codes, distinct = pd.factorize(values)
        hashed = pd.util.hash_array(distinct.to_numpy(dtype=object), categorize=False)
        return np.append(hashed, np.uint64(0))[codes]
    plain = values.to_numpy()
    # Adding zero makes -0.0 equal to 0.0.
    return pd.util.hash_array(plain + 0.0 if plain.dtype.kind == "f" else plain)


def occurrences(keys: np.ndarray) -> np.ndarray:
    """How many equal keys come before each."""
    return pd.Series(keys).groupby(keys, sort=False).cumcount().to_numpy()


def local_times(time: pd.Series, zone: str | None) -> pd.Series:
    """Stored dates are in UTC where a table has a zone. These are as its clocks showed them."""
    return time.dt.tz_localize("UTC").dt.tz_convert(zone or "UTC").dt.tz_localize(None)


def moments(time: pd.Series) -> np.ndarray:
    """Numbers as they are, and dates in microseconds, which a float holds exactly."""
    if time.dtype.kind != "M":
        return time.to_numpy(dtype=float, na_value=np.nan)
    return np.where(time.isna(), np.nan, time.to_numpy(dtype="M8[us]").astype(np.int64))


def moment(time: str | pd.Timestamp) -> float:
    return float(pd.Timestamp(time).as_unit("us").asm8.astype(np.int64))
