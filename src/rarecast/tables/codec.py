"""A frame as it comes, to one matrix of codes and back.

A number stays itself, a date or duration becomes seconds, and a category its level's position.
Missing and infinite values are NaN; a level that was never seen is UNKNOWN.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pandas.api import types

from rarecast.errors import DataError, listing
from rarecast.tables.matrices import matrix_of
from rarecast.tables.spilling import Frame, Spilled

Kind = Literal["number", "category", "date"]
UNKNOWN = -1
_NUMERIC = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_DURATIONS = {"timedelta64", "timedelta"}
_OBJECTS: dict[str, Callable[[Any], Any]] = {
    "boolean": bool,
    "integer": int,
    "decimal": lambda number: Decimal(str(number)),
    "date": pd.Timestamp.date,
}
_EPOCH = pd.Timestamp(0, unit="s")


def as_frame(rows: Any) -> Frame:
    """`rows` with text names, each used once."""
    frame = rows if isinstance(rows, Spilled) else pd.DataFrame(rows)
    names = [str(name) for name in frame.columns]
    if not names:
        raise DataError("The table has no columns. Add columns to learn from.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"Column names must differ, but {listing(repeated)} repeat. Rename them.")
    return frame.set_axis(names, axis=1)


def kind_of(values: pd.Series) -> Kind:
    inferred = types.infer_dtype(values, skipna=True)
    if inferred in {"datetime64", "datetime", "date"}:
        return "date"
    return "number" if inferred in _NUMERIC | _DURATIONS else "category"


def is_duration(values: pd.Series) -> bool:
    return types.infer_dtype(values, skipna=True) in _DURATIONS


def as_seconds(durations: pd.Series) -> pd.Series:
    return pd.to_timedelta(durations).dt.total_seconds().astype("float64")


def as_text(values: pd.Series) -> pd.Series:
    """One spelling for each value, so that 1, 1.0 and '1' are the same level or id."""
    if isinstance(values.dtype, pd.StringDtype):
        return values.astype("str")
    try:
        codes, distinct = pd.factorize(values)
    except TypeError as error:
        raise DataError(
            f"Column {values.name!r} holds lists or mappings. Flatten it or leave it out."
        ) from error
    spelt = [
        str(int(value)) if types.is_float(value) and float(value).is_integer() else str(value)
        for value in distinct
    ]
    return pd.Series(pd.array(spelt, dtype="str").take(codes, allow_fill=True), index=values.index)


def as_dates(values: pd.Series) -> pd.Series:
    """Dates without a zone; one that had a zone is given in UTC."""
    dates = pd.to_datetime(values, utc=True, format="ISO8601", errors="coerce")
    return dates.dt.tz_localize(None).dt.as_unit("us")


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    levels: tuple[str, ...] = ()  # commonest first

    @classmethod
    def fit(cls, name: str, kind: Kind, values: pd.Series) -> Self:
        if kind != "category":
            return cls(name, kind)
        counts = as_text(values).value_counts()
        # Only the first levels get indicators, so a hash breaks ties. The rows' order would, in
        # a file sorted by label, give them all to the events.
        order = np.lexsort((pd.util.hash_array(counts.index.to_numpy(object)), -counts.to_numpy()))
        return cls(name, kind, tuple(counts.index[order]))

    def encode(self, values: pd.Series) -> np.ndarray:
        if self.kind == "category":
            return self._positions(values)
        if self.kind == "date":
            numbers = (as_dates(values) - _EPOCH).dt.total_seconds()
        elif types.is_numeric_dtype(values):
            return values.to_numpy(dtype=float, na_value=np.nan)
        elif is_duration(values):
            numbers = as_seconds(values)
        else:
            numbers = pd.to_numeric(values.astype(object), errors="coerce")
        if (unread := np.flatnonzero(numbers.isna() & values.notna())).size:
            raise DataError(
                f"Column {self.name!r} should hold {self.kind}s, but rows "
                f"{listing(unread + 1)} do not. Correct those cells or make them missing."
            )
        return numbers.to_numpy(dtype=float, na_value=np.nan)

    def _positions(self, values: pd.Series) -> np.ndarray:
        codes, distinct = pd.factorize(as_text(values))
        exact = {level: position for position, level in enumerate(self.levels)}
        any_case = {level.casefold(): position for level, position in reversed(exact.items())}
        found = [exact.get(text, any_case.get(text.casefold(), UNKNOWN)) for text in distinct]
        return np.array([*found, np.nan])[codes]

    def decode(self, codes: np.ndarray, like: pd.Series) -> pd.Series:
        """Values of `like`'s type; for a category, taken from `like` itself."""
        if self.kind == "category":
            known, first_row = np.unique(self.encode(like), return_index=True)
            values = like.iloc[first_row[np.searchsorted(known, codes)]]
            return values.reset_index(drop=True)
        values = pd.Series(codes)
        if self.kind == "date":
            values = pd.to_datetime(values, unit="s", utc=True)
            values = values.dt.tz_convert(getattr(like.dtype, "tz", None))
        elif is_duration(like):
            values = pd.to_timedelta(values, unit="s").dt.round("us")
        elif types.is_integer_dtype(like):
            # As a float, the largest 64-bit integer rounds up and out of range.
            values = values.clip(
                upper=np.nextafter(2.0 ** (64 if like.dtype.kind == "u" else 63), 0)
            )
        if like.dtype == object:
            return _as_objects(values, like)
        return values.astype(like.dtype)


def _as_objects(values: pd.Series, like: pd.Series) -> pd.Series:
    """pandas keeps flags with gaps, and a database's dates and decimals, as Python objects."""
    convert = _OBJECTS.get(types.infer_dtype(like, skipna=True), lambda value: value)
    return pd.Series([None if pd.isna(v) else convert(v) for v in values], dtype=object)


@dataclass(frozen=True)
class Codec:
    columns: tuple[Column, ...]

    @classmethod
    def fit(cls, frame: Frame) -> Self:
        return cls(tuple(Column.fit(name, kind_of(v), v) for name, v in frame.items()))

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def is_category(self) -> np.ndarray:
        return np.array([column.kind == "category" for column in self.columns], dtype=bool)

    def encode(self, frame: Frame, dtype: type = np.float32) -> np.ndarray:
        require_columns(frame, self.names)

        def encoded(column: Column) -> np.ndarray:
            with np.errstate(over="ignore"):
                codes: np.ndarray = column.encode(frame[column.name]).astype(dtype)
            codes[np.isinf(codes)] = np.nan
            return codes

        shape = len(frame), len(self.columns)
        return matrix_of(map(encoded, self.columns), shape, dtype, isinstance(frame, Spilled))

    def decode(self, codes: np.ndarray, like: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(
            {
                column.name: column.decode(codes[:, position], like[column.name])
                for position, column in enumerate(self.columns)
            }
        )


def require_columns(frame: Frame, names: list[str]) -> None:
    if absent := [name for name in names if name not in frame]:
        raise DataError(f"These columns are needed but absent: {listing(absent)}. Add them.")
