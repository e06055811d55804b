"""One column of a reference and a batch, read in the same way whatever types they came in."""

import numpy as np
import pandas as pd
from pandas.api import types

from rarecast.tables.codec import as_seconds, as_text, is_duration, kind_of

# With no more values than this, digits in text may be codes.
_MOST_CODES = 20


def read_pair(before: pd.Series, after: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Both as finite floats, or both as text. A cell that should be a number and is not is NaN."""
    if not _holds_numbers(before, after):
        return as_text(before), as_text(after)
    # 0.1 stored in single precision must still equal 0.1 stored in double.
    single = any(str(values.dtype).lower() == "float32" for values in (before, after))
    return _as_numbers(before, single), _as_numbers(after, single)


def encode_pair(before: pd.Series, after: pd.Series) -> tuple[np.ndarray, bool]:
    """The cells end to end, and whether they are numbers. Levels count from 0, commonest first."""
    before, after = read_pair(before, after)
    if before.dtype.kind == "f":
        return np.concatenate([before.to_numpy(), after.to_numpy()]), True
    codes, levels = pd.factorize(pd.concat([before, after]).str.casefold())
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    # Ties go by hash: the order of appearance would put the reference's levels first.
    order = np.lexsort((pd.util.hash_array(levels.to_numpy(object)), -counts))
    return np.append(order.argsort(), np.nan)[codes], False


def _holds_numbers(before: pd.Series, after: pd.Series) -> bool:
    if not before.count():
        return kind_of(after) == "number"
    if kind_of(before) == "number":
        return True
    levels = pd.Series(as_text(before).dropna().unique())
    could_be_codes = len(levels) <= _MOST_CODES and kind_of(after) != "number"
    return not could_be_codes and bool(_parse(levels).notna().all())


def _parse(text: pd.Series) -> pd.Series:
    digits = text.str.strip().str.lower().replace({"true": "1", "false": "0"})
    readable = pd.to_numeric(digits, errors="coerce").notna()
    # to_numeric can be out in the last digit, which would part equal values.
    return digits.where(readable).astype(float)


def _as_numbers(values: pd.Series, single: bool) -> pd.Series:
    if not types.is_numeric_dtype(values):
        values = as_seconds(values) if is_duration(values) else _parse(as_text(values))
    numbers = values.to_numpy(dtype=float, na_value=np.nan)
    if single:
        with np.errstate(over="ignore"):
            numbers = numbers.astype(np.float32).astype(float)
    return pd.Series(np.where(np.isfinite(numbers), numbers, np.nan))
