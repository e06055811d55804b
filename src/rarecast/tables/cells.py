"""A file's bytes, in whichever format, to named columns of cells."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from rarecast.errors import DataError, listing
from rarecast.tables import limits
from rarecast.tables.archives import GZIP_MARK, ZIP_MARKS, unpack
from rarecast.tables.arff import ARFF_START, read_arff
from rarecast.tables.columnar import PARQUET_MARK, read_parquet
from rarecast.tables.decoding import as_utf8
from rarecast.tables.delimited import read_delimited
from rarecast.tables.dialects import Dialect
from rarecast.tables.headers import ends_in_totals, without_repeated_header
from rarecast.tables.json_lines import JSON_START, read_json_lines
from rarecast.tables.layout import Layout
from rarecast.tables.schema import POINTS_ARE_DECIMAL, name_key
from rarecast.tables.spilling import Frame
from rarecast.tables.workbooks import XLS_MARK, sheet_as_csv

BINARY_MARKS = (GZIP_MARK, *ZIP_MARKS, XLS_MARK, PARQUET_MARK)
_NO_TEXT = pa.scalar(None, pa.large_string())
_EMPTY_TEXT = pa.scalar("", pa.large_string())


def file_content(path: Path) -> bytes:
    if not path.is_file():
        raise DataError(f"There is no file at {path}. Check the path.")
    limits.check_size(path.stat().st_size)
    with path.open("rb") as stream:
        # An endless line is refused before all of it is in memory.
        if not (line := stream.readline(limits.MOST_LINE_BYTES)).startswith(BINARY_MARKS):
            limits.check_line(len(line.partition(b"\r")[0]))
    return path.read_bytes()


def cells_of(
    content: bytes,
    layout: Layout,
    *,
    salvage: bool = False,
    stem: str = "column",
    goes_on: bool = False,
) -> pd.DataFrame:
    """Rows indexed by their place. `stem` starts the names in a file that has no header.

    Where the text `goes_on` in another piece, its last row is no line of totals.
    """
    content = unpack(content, layout.member)
    if content.startswith(PARQUET_MARK):
        return tidied(read_parquet(content))
    if content.startswith((XLS_MARK, *ZIP_MARKS)):
        content = sheet_as_csv(content, layout.sheet)
        return _with_points(without_totals(_grid(content, Dialect(), layout, salvage, stem)))
    content = as_utf8(content, salvage=salvage)
    if JSON_START.match(content):
        return _with_points(tidied(read_json_lines(content, salvage=salvage)))
    if ARFF_START.match(content):
        return _with_points(tidied(read_arff(content, salvage=salvage)))
    rows = _grid(content, None, layout, salvage, stem)
    return rows if goes_on else without_totals(rows)


def _grid(
    body: bytes, dialect: Dialect | None, layout: Layout, salvage: bool, stem: str
) -> pd.DataFrame:
    cells = read_delimited(body, dialect, header=layout.header, salvage=salvage)
    return without_repeated_header(tidied(cells)) if layout.header else _numbered(cells, stem)


def require_rows(count: int) -> None:
    if not count:
        raise DataError("It has a header and no rows. Export it again.")


def without_totals(rows: Frame) -> Frame:
    has_totals = len(rows) > 1 and ends_in_totals(rows)
    return rows[np.arange(len(rows)) < len(rows) - 1] if has_totals else rows


def _with_points(cells: pd.DataFrame) -> pd.DataFrame:
    cells.attrs[POINTS_ARE_DECIMAL] = True
    return cells


def _numbered(cells: pd.DataFrame, stem: str) -> pd.DataFrame:
    """Empty columns keep their number, but those at the end come from stray delimiters."""
    rows = tidied(cells.set_axis([f"{stem}_{n + 1}" for n in range(cells.shape[1])], axis=1))
    width = rows.shape[1]
    while width > 1 and rows.iloc[:, width - 1].isna().all():
        width -= 1
    return rows.iloc[:, :width]


def tidied(cells: pd.DataFrame) -> pd.DataFrame:
    """Distinct names and trimmed text, without empty rows or empty columns that have no name."""
    names = [" ".join(str(name).split()) for name in cells.columns]
    limits.check_cell(max(map(len, names), default=0), "The header")
    trimmed = (_trimmed(values) for _, values in cells.items())
    columns = [
        (name or f"unnamed_{position}", values)
        for position, (name, values) in enumerate(zip(names, trimmed, strict=True), 1)
        if name or values.notna().any()
    ]
    times_used = Counter(name_key(name) for name, _ in columns)
    if repeated := {name: None for name, _ in columns if times_used[name_key(name)] > 1}:
        raise DataError(f"Column names must differ, but {listing(repeated)} repeat. Rename them.")
    return pd.DataFrame(dict(columns), copy=False).dropna(how="all")


def _trimmed(values: pd.Series) -> pd.Series:
    if not isinstance(values.dtype, pd.StringDtype):
        return values
    text = compute.utf8_trim_whitespace(pa.array(values.array, pa.large_string()))
    sizes = compute.binary_length(text)
    shortest, longest = (size or 0 for size in compute.min_max(sizes).as_py().values())
    if longest > limits.MOST_CELL_BYTES:
        limits.check_cell(
            longest, f"Row {values.index[compute.index(sizes, longest).as_py()] + 1:,}"
        )
    if not shortest:
        text = compute.if_else(compute.equal(text, _EMPTY_TEXT), _NO_TEXT, text)
    return pd.Series(values.dtype.__from_arrow__(text), index=values.index, copy=False)
