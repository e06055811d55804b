"""The one reader of users' files."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from rarecast.errors import DataError, listing
from rarecast.tables.dates import DateOrder
from rarecast.tables.delimited import read_delimited
from rarecast.tables.markers import MARKERS
from rarecast.tables.numbers import Decimal, decimal_mark, parse_numbers
from rarecast.tables.schema import Schema, name_key

MOST_BYTES = 4 << 30
MOST_COLUMNS = 20_000
_PARQUET_MARK = b"PAR1"
_TOTALS = re.compile(r"((grand )?totals?|sum):?", re.I)
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")


def read_table(
    path: str | Path, *, date_order: DateOrder | None = None, decimal: Decimal | None = None
) -> pd.DataFrame:
    """A CSV or Parquet file as numbers, text and dates.

    `date_order` ("day-first" or "month-first") and `decimal` ("." or ",") are needed only where
    the file could be read both ways; the error says so.
    """
    with naming(Path(path)):
        cells = read_cells(Path(path))
        typed = Schema.infer(cells, date_order=date_order, decimal=decimal).impose(cells)
    for name in typed.unreadable:
        warnings.warn(f"{typed.describe_unreadable(name)} They are missing.", stacklevel=2)
    return typed.frame


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name in front of any complaint about its contents."""
    try:
        yield
    except DataError as error:
        raise type(error)(f"{path.name}: {error}") from None


def read_cells(path: Path) -> pd.DataFrame:
    """The file's rows under distinct names. Text is trimmed; empty cells and rows are gone."""
    return read_placed_cells(path).reset_index(drop=True)


def read_placed_cells(path: Path) -> pd.DataFrame:
    """The same, indexed by each row's place in the file, where rows of empty cells count."""
    if not path.is_file():
        raise DataError(f"There is no file at {path}. Check the path.")
    if path.stat().st_size > MOST_BYTES:
        raise DataError(f"It is over the limit of {MOST_BYTES >> 30} GiB. Split it into parts.")
    with path.open("rb") as content:
        is_parquet = content.read(4) == _PARQUET_MARK
    cells = _read_parquet(path) if is_parquet else read_delimited(path.read_bytes())
    if cells.shape[1] > MOST_COLUMNS:
        raise DataError(f"It has over {MOST_COLUMNS:,} columns. Export fewer.")

    names = [" ".join(str(name).split()) for name in cells.columns]
    if not is_parquet:
        _require_header(names, cells)
    columns = [
        (name or f"unnamed_{position}", values)
        for position, (name, (_, raw)) in enumerate(zip(names, cells.items(), strict=True), 1)
        if (values := _trimmed(raw)).notna().any() or name
    ]
    times_used = Counter(name_key(name) for name, _ in columns)
    if repeated := {name: None for name, _ in columns if times_used[name_key(name)] > 1}:
        raise DataError(f"Column names must differ, but {listing(repeated)} repeat. Rename them.")
    rows = pd.DataFrame(dict(columns), copy=False).dropna(how="all")
    if is_parquet or len(rows) < 2:
        return rows
    _refuse_second_header(rows.head(20).to_numpy(na_value=""))
    return rows.iloc[:-1] if _ends_in_totals(rows) else rows


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        table = parquet.ParquetFile(path).read()
    except (pa.ArrowException, OSError):
        raise DataError("It is Parquet, but damaged or cut short. Export it again.") from None
    # pandas stores an index that has no name as a column; it is no part of the table.
    kept = [i for i, name in enumerate(table.column_names) if not name.startswith("__index_level_")]
    table = table.select(kept)
    for position, column in enumerate(table.schema):
        if pa.types.is_nested(column.type):
            raise DataError(f"Column {column.name!r} holds lists or records. Flatten or omit it.")
        if pa.types.is_dictionary(column.type):
            values = table[position].cast(column.type.value_type)
            table = table.set_column(position, column.name, values)
    # Long ids would lose digits as floats, which is what integers with gaps become.
    return table.to_pandas(ignore_metadata=True, types_mapper={pa.int64(): pd.Int64Dtype()}.get)


def _trimmed(values: pd.Series) -> pd.Series:
    if not isinstance(values.dtype, pd.StringDtype):
        return values
    text = values.str.strip()
    return text.mask(text == "")


def _ends_in_totals(rows: pd.DataFrame) -> bool:
    """A spreadsheet's last line. "Total" can also be a value, in a full row that sums nothing."""
    last = rows.iloc[-1].dropna()
    name, word = last.index[0], last.iloc[0]
    if not _TOTALS.fullmatch(word) or (rows[name] == word).sum() > 1:
        return False
    return len(last) <= rows.shape[1] / 2 or any(_ends_in_sum(rows[n]) for n in last.index[1:])


def _ends_in_sum(text: pd.Series) -> bool:
    values, _ = parse_numbers(text, decimal_mark([text], ".") or ".")
    # Cells are shown rounded, and summed unrounded.
    return bool(values[-1] and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-2))


def _refuse_second_header(top: np.ndarray) -> None:
    """Words in the first row, above every column of numbers."""
    above_numbers = [
        first
        for first, *rest in top.T
        if any(rest) and all(_NUMBER.fullmatch(cell) for cell in rest if cell)
    ]
    words = [cell for cell in above_numbers if cell and cell.lower() not in MARKERS]
    if len(top) > 5 and len(words) > 1 and not any(map(_NUMBER.fullmatch, words)):
        raise DataError("Row 1 looks like a second header line, such as units. Keep only one.")


def _require_header(names: list[str], cells: pd.DataFrame) -> None:
    """Distinct numbers can be names (sensors, wavelengths); a row of data looks otherwise."""
    numbers = [name for name in names if _NUMBER.fullmatch(name)]
    counts_up = numbers == [str(position) for position in range(len(numbers))]
    all_values = not counts_up and all(
        _NUMBER.fullmatch(name) or (name and (values.str.strip() == name).any())
        for name, (_, values) in zip(names, cells.items(), strict=True)
    )
    if len(set(numbers)) < len(numbers) or all_values:
        raise DataError("Its first line holds values, not column names. Add a header line.")
