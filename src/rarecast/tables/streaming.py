"""A large file in pieces, so that memory does not grow with it."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from rarecast.errors import CutShortError, DataError
from rarecast.tables import limits
from rarecast.tables.archives import GZIP_MARK, ZIP_MARKS
from rarecast.tables.arff import ARFF_START
from rarecast.tables.cells import cells_of, file_content
from rarecast.tables.columnar import PARQUET_MARK
from rarecast.tables.json_lines import JSON_START
from rarecast.tables.layout import Layout
from rarecast.tables.workbooks import XLS_MARK

PIECE_BYTES = 24 << 20
_LINES_REPEATED = 200
_EMPTY = re.compile(rb'[\s,;|"]*')
_ROW = re.compile(r"(?<=Row )[\d,]+")


def read_in_pieces(path: Path, layout: Layout) -> Iterator[pd.DataFrame]:
    """As `read_placed_cells`. Workbooks, zips and UTF-16 cannot be cut, and come whole."""
    if path.is_file():
        with path.open("rb") as plain:
            mark = plain.read(len(XLS_MARK))
        is_zipped, is_large = mark.startswith(GZIP_MARK), path.stat().st_size > PIECE_BYTES
        if is_large and mark.startswith(PARQUET_MARK):
            yield from _parquet_pieces(path, layout)
            return
        with (gzip.open if is_zipped else open)(path, "rb") as stream:
            if (is_large or is_zipped) and _can_be_cut(head := _block(stream)):
                yield from _text_pieces(head, stream, layout)
                return
    yield cells_of(file_content(path), layout)


def _block(stream: BinaryIO | gzip.GzipFile) -> bytes:
    """It ends with a line that closes every quote, and is not empty, so that it is counted."""
    try:
        block = stream.read(PIECE_BYTES) + stream.readline(limits.MOST_LINE_BYTES)
        is_open = block.count(b'"') % 2
        rest: list[bytes] = []
        line = block[block.rfind(b"\n", 0, -1) + 1 :]
        while (
            (is_open or _EMPTY.fullmatch(line))
            and len(rest) < 1000
            and (line := stream.readline(limits.MOST_LINE_BYTES))
        ):
            is_open ^= line.count(b'"') % 2
            rest.append(line)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise CutShortError(
            "It is a gzip file, but damaged or cut short. Export it again."
        ) from None
    return b"".join([block, *rest])


def _can_be_cut(head: bytes) -> bool:
    is_text = not head.startswith((GZIP_MARK, *ZIP_MARKS, XLS_MARK, PARQUET_MARK))
    is_utf8 = json.detect_encoding(head).startswith("utf-8")
    has_lines = head.count(b"\n") > _LINES_REPEATED and head.endswith(b"\n")
    return (
        len(head) >= PIECE_BYTES
        and is_text
        and is_utf8
        and has_lines
        and not ARFF_START.match(head)
    )


def _text_pieces(
    head: bytes, stream: BinaryIO | gzip.GzipFile, layout: Layout
) -> Iterator[pd.DataFrame]:
    """Each piece is read after the file's own top, which settles its dialect and header alike."""
    lines = io.BytesIO(head)
    top = b"".join(lines.readline() for _ in range(_LINES_REPEATED - 1))
    while line := lines.readline():
        top += line
        is_open = top.count(b'"') % 2 and not JSON_START.match(top)
        if not (is_open or _EMPTY.fullmatch(line)):
            break
    yield (cells := cells_of(head, layout))
    repeated, done = cells_of(top, layout).index[-1] + 1, cells.index[-1] + 1
    while block := _block(stream):
        shift = done - repeated
        try:
            cells = cells_of(top + block, layout)
        except DataError as error:
            error.args = (_renumbered(str(error), shift),)
            raise
        if len(cells := cells[cells.index >= repeated]):
            yield cells.set_axis(cells.index + shift)
            done = cells.index[-1] + 1 + shift


def _renumbered(message: str, shift: int) -> str:
    return _ROW.sub(lambda row: f"{int(row[0].replace(',', '')) + shift:,}", message)


def _parquet_pieces(path: Path, layout: Layout) -> Iterator[pd.DataFrame]:
    """Each batch goes through the one reader, as a small file of its own."""
    try:
        file, done = parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20), 0
        for batch in file.iter_batches(max(1, PIECE_BYTES // 8 // file.metadata.num_columns)):
            sink = pa.BufferOutputStream()
            parquet.write_table(pa.table(batch), sink, compression=None, use_dictionary=False)
            cells = cells_of(sink.getvalue().to_pybytes(), layout)
            yield cells.set_axis(cells.index + done)
            done += len(batch)
    except (pa.ArrowException, OSError):
        raise CutShortError("It is Parquet, but damaged or cut short. Export it again.") from None
