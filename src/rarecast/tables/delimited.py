"""Delimited text as people save it, to a frame of text cells."""

import csv
import re
from itertools import count

import pandas as pd
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from rarecast.errors import CutShortError, DataError, counted
from rarecast.tables import limits
from rarecast.tables.dialects import (
    Dialect,
    as_lines,
    parse,
    records,
    sniff,
    top_lines,
    usual_width,
)
from rarecast.tables.headers import count_titles, find_header, span
from rarecast.tables.markers import MARKERS

_EXCEL_HINT = re.compile(rb'"?sep=([\t -!#-~])"?[,;\t]*(\r\n?|\n)', re.I)
_PADDING = re.compile(rb'("[^"]*")|(?<![^\r\n]) +| +(?=[ \r\n]|$)')
_WRAPPED = "^'.*'$"
# Appended as a row of its own, which an unclosed quote swallows.
_END = "\0"


def read_delimited(
    body: bytes, dialect: Dialect | None = None, *, header: bool, salvage: bool
) -> pd.DataFrame:
    """Every cell as text, so that ids keep their zeros. Without a header, names are empty."""
    if dialect is None and (hint := _EXCEL_HINT.match(body)):
        body, dialect = body[hint.end() :], Dialect(hint[1].decode())
    lines = top_lines(body)
    dialect = dialect or sniff(lines)
    if not (top := records(lines, dialect)):
        raise CutShortError("It is empty. Export it again.")
    width, _ = usual_width(top)
    limits.check_shape(0, max(len(record.cells) for record in top))

    rows = [[_unwrapped_cell(cell) for cell in record.cells] for record in top]
    if header:
        names, above = find_header(rows, width)
        width = max(width, span(names))
    else:
        names, above = [], count_titles(rows, width)
        width = max(width, span(rows[above]))
    start = len("".join(lines[: top[above - 1].end]).encode()) if above else 0
    data = _unpadded(body[start:], dialect) if dialect.padded else memoryview(body)[start:]
    table = _cells(data, dialect, width, salvage)
    if dialect.quote.encode() in body and _spans_lines(table):
        _refuse_stray_quotes(body[start:], dialect)
    limits.check_shape(*table.shape)
    table = pa.table([*map(_unwrapped, table.columns)], names=table.column_names)
    return table.to_pandas().set_axis([*names, *[""] * width][:width], axis=1)


def _unpadded(data: bytes, dialect: Dialect) -> bytes:
    """Arrow takes each space for a delimiter, and sees no quote that has a space before it."""
    if dialect.delimiter != " ":
        delimiter, quote = re.escape(dialect.delimiter), dialect.quote
        quoted_cell = rf"(?<![^{delimiter}\r\n]) *+((?:{quote}[^{quote}]*+{quote})++)"
        return re.sub(quoted_cell.encode(), rb"\1", data)
    # The search is many times quicker than the substitution, which few files need.
    framed = b"\n" + data + b"\n"
    if any(pair in framed for pair in (b"  ", b" \r", b" \n", b"\r ", b"\n ")):
        return _PADDING.sub(rb"\1", data)
    return data


def _spans_lines(table: pa.Table) -> bool:
    return any(
        b"\n" in text or b"\r" in text
        for column in table.columns
        for text in (chunk.buffers()[2].to_pybytes() for chunk in column.chunks)
    )


def _refuse_stray_quotes(data: bytes, dialect: Dialect) -> None:
    """Arrow pairs two stray quotes, and makes one cell of all the rows between them."""
    reader = parse(as_lines(data), dialect, strict=True)
    for row in count(1):
        start = reader.line_num
        try:
            if next(reader, None) is None:
                return
        except csv.Error as error:
            if reader.line_num > start + 1 and "expected after" in str(error):
                raise DataError(
                    f"Row {row:,} opens a quote that closes inside a later row. Close or remove it."
                ) from None


def _cells(data: bytes | memoryview, dialect: Dialect, width: int, salvage: bool) -> pa.Table:
    names = [str(position) for position in range(width)]
    end_row = f"\n{_END}{dialect.delimiter * width}"
    ragged: list[arrow_csv.InvalidRow] = []
    last: list[arrow_csv.InvalidRow] = []

    def on_ragged(row: arrow_csv.InvalidRow) -> str:
        if _END in row.text:
            last.append(row)
        elif row.text.strip(f" \t{dialect.delimiter}") and not salvage:
            ragged.append(row)
        return "error" if len(ragged) > 1 else "skip"

    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(b"".join([data, end_row.encode()])),
            # Only the serial reader numbers the rows that it refuses.
            arrow_csv.ReadOptions(
                use_threads=False, block_size=limits.MOST_LINE_BYTES, column_names=names
            ),
            arrow_csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char=dialect.quote,
                newlines_in_values=True,
                invalid_row_handler=on_ragged,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        # Arrow's own message quotes the row. With none refused, one has outgrown Arrow's block.
        if not ragged:
            limits.check_line(limits.MOST_LINE_BYTES)
    if ragged:
        row = ragged[0]
        is_cut = last and last[0].number == row.number + 1 and row.actual_columns < width
        raise (CutShortError if is_cut else DataError)(
            f"Row {row.number:,} has {counted(row.actual_columns, 'cell')} where the header has "
            f"{width}. The file may be cut short, end in a footer, or hold an unquoted "
            f"{dialect.delimiter!r}. Export it again."
        )
    if last and last[0].text.startswith(_END):
        return table
    number = last[0].number if last else len(table)
    swallowed = (last[0].text if last else table.columns[-1][-1].as_py()).splitlines()[1:-1]
    unclosed = f"Row {number:,} opens a quote that never closes"
    if any(line and line.count(dialect.delimiter) == width - 1 for line in swallowed):
        raise DataError(f"{unclosed}. Close or remove it.")
    if not salvage:
        raise CutShortError(f"{unclosed}, so the file may be cut short. Export it again.")
    return table if last else table.slice(0, number - 1)


def _unwrapped_cell(cell: str) -> str:
    return cell[1:-1] if len(cell) > 2 and cell[0] == "'" == cell[-1] else cell


def _unwrapped(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without single quotes, if all cells have them. On a few, they are part of the text."""
    if not compute.any(compute.starts_with(cells, "'")).as_py():
        return cells
    text = compute.utf8_trim_whitespace(cells)
    wrapped = compute.match_substring_regex(text, _WRAPPED)
    blank = compute.is_in(compute.utf8_lower(text), pa.array(["", *MARKERS]))
    if not compute.all(compute.or_(wrapped, blank)).as_py():
        return cells
    return compute.if_else(wrapped, compute.utf8_slice_codeunits(text, 1, -1), text)
