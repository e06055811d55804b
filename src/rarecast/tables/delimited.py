"""Delimited text as people save it, to a frame of text cells."""

import csv
import io
from collections import Counter
from itertools import islice

import pandas as pd
import pyarrow as pa
from bs4.dammit import UnicodeDammit
from pyarrow import csv as arrow_csv

from rarecast.errors import DataError, counted

_DELIMITERS = ",;\t|"
_LINES_SNIFFED = 100
_BLOCK_BYTES = 16 << 20


def read_delimited(content: bytes) -> pd.DataFrame:
    """Every cell as text, so that ids keep their zeros. Lines above the header are skipped."""
    # A workbook or an archive: the decoder would print a complaint of its own.
    if content.startswith(b"PK\x03\x04"):
        raise DataError("It is a workbook or a zip archive. Export it as CSV or Parquet.")
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    body = text.encode()
    del text
    if b"\0" in body:
        raise DataError("It is neither delimited text nor Parquet. Export it as CSV or Parquet.")
    stream = io.TextIOWrapper(io.BytesIO(body), encoding="utf-8", newline="")
    lines = list(islice(stream, _LINES_SNIFFED))
    delimiter, records = max(((d, _records(lines, d)) for d in _DELIMITERS), key=_regularity)
    if not records:
        raise DataError("It is empty. Export it again.")

    names, header_end, width = _header(records)
    start = len("".join(lines[:header_end]).encode())
    cells = _cells(pa.py_buffer(body)[start:], delimiter, width)
    if len(cells) and body.count(b'"') % 2 and "\n" in cells.iloc[-1, -1]:
        raise DataError(f"Row {len(cells):,} opens a quote that never closes. Close or remove it.")
    return cells.set_axis([*names, *[""] * width][:width], axis=1)


def _records(lines: list[str], delimiter: str) -> list[tuple[list[str], int]]:
    """The records that hold anything, each with the line on which it ends."""
    reader = csv.reader(lines, delimiter=delimiter)
    try:
        return [(row, reader.line_num) for row in reader if "".join(row).strip()]
    except csv.Error:  # Under the wrong delimiter, a wide line is one oversized cell.
        return []


def _usual_width(records: list[tuple[list[str], int]]) -> tuple[int, int]:
    """The commonest number of cells, and how many records have it. A title may win no tie."""
    widths = Counter(len(row) for row, _ in reversed(records) if len(row) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def _regularity(candidate: tuple[str, list[tuple[list[str], int]]]) -> tuple[int, int]:
    return _usual_width(candidate[1])[::-1]


def _header(records: list[tuple[list[str], int]]) -> tuple[list[str], int, int]:
    """The names, the line on which they end, and the cells in a row of data."""
    width, _ = _usual_width(records)
    used = max(_span(row) for row, _ in records if len(row) == width)
    for row, line in records:
        if len(row) >= used and sum(bool(cell.strip()) for cell in row) > used / 2:
            return row, line, max(width, _span(row))
    raise DataError("No line near the top names the columns. Add a header line.")


def _span(row: list[str]) -> int:
    """Cells up to the last that holds anything."""
    return max(position for position, cell in enumerate(row, 1) if cell.strip())


def _cells(body: pa.Buffer, delimiter: str, width: int) -> pd.DataFrame:
    names = [str(position) for position in range(width)]
    if not body.size:
        return pd.DataFrame(columns=names, dtype="str")
    ragged = []

    def on_ragged(row: arrow_csv.InvalidRow) -> str:
        if row.text.strip(f" \t{delimiter}"):
            ragged.append(row)
            return "error"
        return "skip"

    try:
        table = arrow_csv.read_csv(
            body,
            # Only the serial reader numbers the rows that it refuses.
            arrow_csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES, column_names=names),
            arrow_csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_ragged
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        # Arrow's own message quotes the row.
        if not ragged:
            raise DataError("A quoted cell never closes. Close or remove its quote.") from None
        raise DataError(
            f"Row {ragged[0].number:,} has {counted(ragged[0].actual_columns, 'cell')} where the "
            f"header has {width}. The file may be cut short, end in a footer, or hold an unquoted "
            f"{delimiter!r}. Export it again."
        ) from None
    return table.to_pandas()
