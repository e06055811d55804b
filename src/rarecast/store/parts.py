"""Rows as they arrived: one Parquet part for each file, never changed.

Runs of small parts are also kept as bundles, so that a year of daily files opens as fast as a week.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from rarecast.files import atomic, digest
from rarecast.store.manifest import CheckedFile
from rarecast.tables.codec import Kind
from rarecast.tables.spilling import Frame, Spilled, in_pieces, is_too_large

_TYPES = {"number": pa.float64(), "category": pa.large_string(), "date": pa.timestamp("us")}
_FAN_OUT = 8
_MOST_BUNDLED_ROWS = 1_000_000


def write_parquet(path: Path, rows: Frame | Iterable[pd.DataFrame | pa.Table]) -> None:
    """Equal frames give equal bytes, which is how DVC knows that nothing needs training.

    A large frame is cut into row groups that can each be held. Pieces are written as they come.
    """
    pieces = in_pieces(rows) if isinstance(rows, pd.DataFrame | Spilled) else rows
    with atomic(path) as scratch, ExitStack() as opened:
        writer = None
        for piece in pieces:
            table = _as_table(piece).combine_chunks()
            if writer is None:
                text = [field.name for field in table.schema if field.type == _TYPES["category"]]
                writer = opened.enter_context(
                    parquet.ParquetWriter(
                        scratch, table.schema, use_dictionary=text, write_statistics=False
                    )
                )
            writer.write_table(table)
            del piece, table


def read_pieces(path: Path) -> Iterator[pd.DataFrame]:
    """What `write_parquet` wrote, indexed by place."""
    file, done = parquet.ParquetFile(path), 0
    for group in range(file.num_row_groups):
        piece = file.read_row_group(group).to_pandas()
        yield piece.set_axis(pd.RangeIndex(done, done := done + len(piece)))


def _as_table(rows: pd.DataFrame | pa.Table) -> pa.Table:
    table = rows if isinstance(rows, pa.Table) else pa.Table.from_pandas(rows, preserve_index=False)
    return table.replace_schema_metadata()


def bundle_parts(folder: Path, files: list[CheckedFile]) -> None:
    for run in _runs(files):
        if not (path := _path(folder, run)).exists():
            write_parquet(path, _bundled([piece for piece, _ in _pieces(folder, run)]))


def _bundled(paths: list[Path]) -> Iterator[pa.Table]:
    """Their rows, with the columns of all, in tables that can each be held."""
    files = [parquet.ParquetFile(path) for path in paths]
    empty = pa.unify_schemas([file.schema_arrow for file in files]).empty_table()
    held = empty
    for group in (file.read_row_group(n) for file in files for n in range(file.num_row_groups)):
        if len(held) and is_too_large((len(held) + len(group)) * empty.num_columns):
            yield held
            held = empty
        held = pa.concat_tables([held, group], promote_options="default")
    yield held


def tidy_parts(folder: Path, files: list[CheckedFile]) -> None:
    """Leave these files' parts and bundles, and nothing else."""
    bundle_parts(folder, files)
    used = {_path(folder, run) for run in (*_runs(files), *([file] for file in files))}
    for unused in set(folder.glob("*.parquet")) - used:
        unused.unlink()


def _runs(files: Sequence[CheckedFile], most: float = np.inf) -> Iterator[Sequence[CheckedFile]]:
    """The files in runs whose lengths are powers of _FAN_OUT, so a new file disturbs few."""
    size = 1
    while size * _FAN_OUT <= min(len(files), most):
        size *= _FAN_OUT
    for start in range(0, len(files), size):
        run = files[start : start + size]
        if len(run) == 1 or (len(run) == size and sum(f.rows for f in run) <= _MOST_BUNDLED_ROWS):
            yield run
        else:
            yield from _runs(run, size - 1)


def _path(folder: Path, run: Sequence[CheckedFile]) -> Path:
    parts = [(file.part, file.rows) for file in run]
    return folder / (run[0].part if len(run) == 1 else f"bundle-{digest(parts)}.parquet")


def _pieces(
    folder: Path, files: Sequence[CheckedFile], most: float = np.inf
) -> Iterator[tuple[Path, int]]:
    """The fewest files on disk that hold these parts, each with its number of rows."""
    for run in _runs(files, most):
        if (path := _path(folder, run)).exists() or len(run) == 1:
            yield path, sum(file.rows for file in run)
        else:
            yield from _pieces(folder, run, len(run) - 1)


@dataclass(frozen=True)
class Log:
    """Every accepted row, end to end. A position counts from the first row of the first file."""

    folder: Path
    files: list[CheckedFile]
    pieces: list[tuple[Path | pa.Table, int]]

    @classmethod
    def of(cls, folder: Path, files: list[CheckedFile]) -> Self:
        return cls(folder, files, list(_pieces(folder, files)))

    def followed_by(self, file: CheckedFile, rows: pd.DataFrame) -> Log:
        """With rows that are not stored."""
        return Log(self.folder, [*self.files, file], [*self.pieces, (_as_table(rows), len(rows))])

    @property
    def parts(self) -> np.ndarray:
        """For each position, its file's place in `files`."""
        return np.repeat(
            np.arange(len(self.files), dtype=np.int32), [file.rows for file in self.files]
        )

    def columns(self, file: CheckedFile) -> set[str]:
        return set(parquet.read_schema(self.folder / file.part).names)

    def read(self, kinds: dict[str, Kind], positions: np.ndarray | None = None) -> pd.DataFrame:
        """A column that a file lacks is missing in its rows."""
        if positions is not None and (np.diff(positions) <= 0).any():
            distinct, back = np.unique(positions, return_inverse=True)
            return self.read(kinds, distinct).take(back).reset_index(drop=True)

        tables = [
            table
            for place, chosen in _shares([size for _, size in self.pieces], positions)
            for table in _columns(self.pieces[place][0], list(kinds), chosen)
        ]
        joined = pa.concat_tables(tables, promote_options="default") if tables else pa.table({})
        return _frame(joined, kinds)


def with_columns(frame: pd.DataFrame, kinds: dict[str, Kind]) -> pd.DataFrame:
    """Just these columns, missing where the frame lacks them."""
    return _frame(_as_table(frame), kinds)


def _frame(table: pa.Table, kinds: dict[str, Kind]) -> pd.DataFrame:
    present = set(table.column_names)
    columns = {
        name: table[name] if name in present else pa.nulls(len(table), _TYPES[kind])
        for name, kind in kinds.items()
    }
    return pa.table(columns).to_pandas() if kinds else pd.DataFrame(index=range(len(table)))


def _columns(
    piece: Path | pa.Table, names: list[str], chosen: np.ndarray | None
) -> Iterator[pa.Table]:
    """The chosen rows, in order. A row group that has none of them is not read."""
    if isinstance(piece, pa.Table):
        present = [name for name in names if name in piece.column_names]
        sizes, read = [len(piece)], lambda _: piece.select(present)
    else:
        file = parquet.ParquetFile(piece)
        sizes = [file.metadata.row_group(n).num_rows for n in range(file.num_row_groups)]
        read = partial(file.read_row_group, columns=names)
    for group, rows in _shares(sizes, chosen):
        table = read(group)
        # A table with no column would lose its length on the way.
        table = table if table.num_columns else pa.table({" ": pa.nulls(sizes[group])})
        yield table if rows is None else table.take(rows)


def _shares(
    sizes: list[int], positions: np.ndarray | None
) -> Iterator[tuple[int, np.ndarray | None]]:
    """The runs that hold any of these sorted positions, each with its own: None for all of it."""
    start = 0
    for place, size in enumerate(sizes):
        own = None
        if positions is not None:
            first, last = np.searchsorted(positions, [start, start + size])
            own = None if last - first == size else positions[first:last] - start
        start += size
        if size and (own is None or own.size):
            yield place, own
