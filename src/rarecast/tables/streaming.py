"""A large file in pieces, so that memory does not grow with it."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import pandas as pd

from rarecast.errors import DataError
from rarecast.tables import limits
from rarecast.tables.archives import GZIP_MARK, ZIP_MARKS, unpacking
from rarecast.tables.arff import ARFF_START
from rarecast.tables.cells import cells_of, file_content, tidied, without_totals
from rarecast.tables.columnar import PARQUET_MARK, read_parquet_pieces
from rarecast.tables.json_lines import JSON_START
from rarecast.tables.layout import Layout
from rarecast.tables.schema import POINTS_ARE_DECIMAL
from rarecast.tables.spilling import Frame, end_to_end
from rarecast.tables.workbooks import XLS_MARK

PIECE_BYTES = 24 << 20
_LINES_REPEATED = 200
_LONG_LINE_BYTES = 8 << 10
_EMPTY = re.compile(rb'[\s,;|"]*')
_ROW = re.compile(r"(?<=Row )[\d,]+")


def read_spilling(path: Path, layout: Layout, *, salvage: bool = False) -> Frame:
    """As `read_placed_cells`, with the same limits. A large file's cells are left on disk."""
    count = 0

    def pieces() -> Iterator[pd.DataFrame]:
        nonlocal count
        for cells in read_in_pieces(path, layout, salvage=salvage, limited=True):
            count += 1
            limits.check_shape(_end(cells), cells.shape[1])
            yield cells

    cells = end_to_end(pieces())
    # A line of totals may be known only by its sums, which are not those of the last piece.
    if count > 1 and not (_is_parquet(path) or cells.attrs.get(POINTS_ARE_DECIMAL)):
        return without_totals(cells)
    return cells


def read_in_pieces(
    path: Path, layout: Layout, *, salvage: bool = False, limited: bool = False
) -> Iterator[pd.DataFrame]:
    """As `read_placed_cells`. Workbooks, ARFF and UTF-16 cannot be cut, and come whole.

    Unless `limited`, a file that can be cut may be of any size.
    """
    if path.is_file():
        size = path.stat().st_size
        limits.check_size(size * limited)
        if _is_parquet(path):
            yield from map(tidied, read_parquet_pieces(path, PIECE_BYTES // 8, limited=limited))
            return
        with unpacking(path, layout.member) as stream:
            if _can_be_cut(head := _block(stream)):
                for cells in _text_pieces(head, stream, layout, salvage):
                    limits.check_unpacked(stream.tell() * limited, size)
                    yield cells
                return
        del head
    yield cells_of(file_content(path), layout, salvage=salvage)


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(PARQUET_MARK)) == PARQUET_MARK


def _block(stream: IO[bytes]) -> bytes:
    """It ends with a line that closes every quote, and is not empty, so that it is counted."""
    block = stream.read(PIECE_BYTES)
    if 0 < block.count(b"\n") * _LONG_LINE_BYTES < len(block):
        # The top of a wide table, which is read again for each piece, is a large share of one.
        block += stream.read(3 * PIECE_BYTES)
    block += stream.readline(limits.MOST_LINE_BYTES)
    is_open = block.count(b'"') % 2
    rest: list[bytes] = []
    line = block[block.rfind(b"\n", 0, -1) + 1 :]
    while (
        (is_open or _EMPTY.fullmatch(line))
        and len(rest) < 1000
        and line.endswith(b"\n")
        and (line := stream.readline(limits.MOST_LINE_BYTES))
    ):
        is_open ^= line.count(b'"') % 2
        rest.append(line)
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
    head: bytes, stream: IO[bytes], layout: Layout, salvage: bool
) -> Iterator[pd.DataFrame]:
    """Each piece is read after the file's own top, which settles its dialect and header alike."""
    lines = io.BytesIO(head)
    top = b"".join(lines.readline() for _ in range(_LINES_REPEATED - 1))
    while line := lines.readline():
        top += line
        is_open = top.count(b'"') % 2 and not JSON_START.match(top)
        if not (is_open or _EMPTY.fullmatch(line)):
            break
    yield (cells := cells_of(head, layout, salvage=salvage))
    repeated, done = _end(cells_of(top, layout, salvage=salvage)), _end(cells)
    while block := _block(stream):
        shift = done - repeated
        try:
            cells = cells_of(top + block, layout, salvage=salvage)
        except DataError as error:
            error.args = (_renumbered(str(error), shift),)
            raise
        if len(cells := cells[cells.index >= repeated]):
            yield cells.set_axis(cells.index + shift)
            done = _end(cells) + shift


def _end(cells: pd.DataFrame) -> int:
    return int(cells.index[-1]) + 1 if len(cells) else 0


def _renumbered(message: str, shift: int) -> str:
    return _ROW.sub(lambda row: f"{int(row[0].replace(',', '')) + shift:,}", message)
