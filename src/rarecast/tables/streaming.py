"""A large file in pieces, so that memory does not grow with it."""

import io
import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

import pandas as pd

from rarecast.errors import DataError
from rarecast.tables import limits
from rarecast.tables.archives import unpacking
from rarecast.tables.arff import ARFF_START
from rarecast.tables.cells import BINARY_MARKS, cells_of, file_content, tidied, without_totals
from rarecast.tables.columnar import PARQUET_MARK, read_parquet_pieces
from rarecast.tables.layout import Layout
from rarecast.tables.schema import POINTS_ARE_DECIMAL
from rarecast.tables.spilling import Frame, end_to_end

PIECE_BYTES = 24 << 20
_LINES_REPEATED = 200
# An inch mark, as in 12" pipe, looks like a quote that never closes.
_MOST_LINES_IN_A_ROW = 1000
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
    block = stream.read(PIECE_BYTES)
    if 0 < block.count(b"\n") * _LONG_LINE_BYTES < len(block):
        # The top of a wide table, which is read again for each piece, is a large share of one.
        block += stream.read(3 * PIECE_BYTES)
    return _to_end_of_row(block, stream)


def _to_end_of_row(start: bytes, stream: IO[bytes]) -> bytes:
    """It ends with a line that closes every quote, and is not empty, so that it is counted."""
    start += stream.readline(limits.MOST_LINE_BYTES)
    is_open = start.count(b'"') % 2
    rest: list[bytes] = []
    line = start[start.rfind(b"\n", 0, -1) + 1 :]
    while (
        (is_open or _EMPTY.fullmatch(line))
        and len(rest) < _MOST_LINES_IN_A_ROW
        and line.endswith(b"\n")
        and (line := stream.readline(limits.MOST_LINE_BYTES))
    ):
        is_open ^= line.count(b'"') % 2
        rest.append(line)
    return b"".join([start, *rest])


def _can_be_cut(head: bytes) -> bool:
    return (
        len(head) >= PIECE_BYTES
        and not head.startswith(BINARY_MARKS)
        and json.detect_encoding(head).startswith("utf-8")
        and head.count(b"\n") > _LINES_REPEATED
        and head.endswith(b"\n")
        and not ARFF_START.match(head)
    )


def _text_pieces(
    head: bytes, stream: IO[bytes], layout: Layout, salvage: bool
) -> Iterator[pd.DataFrame]:
    """Each piece is read after the file's own top, which settles its dialect and header alike."""
    lines = io.BytesIO(head)
    top = _to_end_of_row(b"".join(islice(lines, _LINES_REPEATED - 1)), lines)
    read = partial(cells_of, layout=layout, salvage=salvage)
    following = _block(stream)
    yield (cells := read(head, goes_on=bool(following)))
    first = read(top, goes_on=True)
    repeated, done = _end(first), _end(cells)
    while block := following:
        shift, following = done - repeated, _block(stream)
        try:
            cells = read(top + block, goes_on=bool(following))
        except DataError as error:
            error.args = (_renumbered(str(error), shift),)
            raise
        if not set(first) <= set(cells):
            # One stray byte has its whole piece, and so the header, read in another encoding.
            raise DataError("It mixes two encodings. Export it as CSV in UTF-8.")
        if len(cells := cells[cells.index >= repeated]):
            yield cells.set_axis(cells.index + shift)
            done = _end(cells) + shift


def _end(cells: pd.DataFrame) -> int:
    return int(cells.index[-1]) + 1 if len(cells) else 0


def _renumbered(message: str, shift: int) -> str:
    return _ROW.sub(lambda row: f"{int(row[0].replace(',', '')) + shift:,}", message)
