"""Frames too large for memory, whose columns wait on disk and are read one at a time.

Code that works column by column takes either kind of frame, and gives the same result.
"""

import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from rarecast.tables.chunks import Chunk

MOST_CELLS_HELD = 16_000_000


def is_too_large(cells: int) -> bool:
    return cells > MOST_CELLS_HELD


def return_freed_memory() -> None:
    """Arrow keeps what it has freed for its own next use, where NumPy cannot have it."""
    import pyarrow as pa

    pa.default_memory_pool().release_unused()


class Scratch:
    """A file with no name, so that not even a kill leaves users' rows lying about."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def append(self, content: Any) -> int:
        """Returns where it starts."""
        offset = self.file.seek(0, os.SEEK_END)
        self.file.write(content)
        self.file.flush()
        return offset


def _written(values: pd.Series, start: int, scratch: Scratch) -> Iterator["Chunk"]:
    # The classifier runs without Arrow, as long as nothing spills.
    from rarecast.tables.chunks import written

    return written(values, start, scratch)


@dataclass(frozen=True)
class _Indexer:
    get: Callable[[Any], pd.DataFrame]

    def __getitem__(self, key: Any) -> pd.DataFrame:
        return self.get(key)


@dataclass(eq=False)
class Spilled:
    """As much of a DataFrame as work on columns needs. `iloc` and `loc` bring rows into memory."""

    index: pd.Index
    chunks: dict[str, list["Chunk"]]
    attrs: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of_pieces(cls, pieces: Iterable[pd.DataFrame], scratch: Scratch | None = None) -> "Spilled":
        """A column that a piece lacks is missing in its rows."""
        spilled, scratch, indexes, done = cls(pd.RangeIndex(0), {}), scratch or Scratch(), [], 0
        for piece in pieces:
            for name, values in piece.items():
                spilled.chunks.setdefault(name, []).extend(_written(values, done, scratch))
            indexes.append(piece.index)
            spilled.attrs, done = piece.attrs, done + len(piece)
        return_freed_memory()
        return replace(spilled, index=spilled.index.append(indexes))

    @classmethod
    def of_columns(cls, columns: Iterable[tuple[str, Any]], index: pd.Index) -> "Spilled":
        scratch = Scratch()
        return cls(
            index, {n: [*_written(pd.Series(v, copy=False), 0, scratch)] for n, v in columns}
        )

    @property
    def columns(self) -> pd.Index:
        return pd.Index(list(self.chunks), dtype="str")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.index), len(self.chunks)

    @property
    def size(self) -> int:
        return len(self.index) * len(self.chunks)

    @property
    def iloc(self) -> _Indexer:
        return _Indexer(self._rows)

    @property
    def loc(self) -> _Indexer:
        return _Indexer(lambda key: self[key[1]].iloc[np.flatnonzero(key[0])])

    def __len__(self) -> int:
        return len(self.index)

    def __iter__(self) -> Iterator[str]:
        return iter(self.chunks)

    def __contains__(self, name: object) -> bool:
        return name in self.chunks

    def __getitem__(self, key: Any) -> Any:
        """A column, a list of them, or the rows that a mask chooses."""
        if isinstance(key, str):
            return self._column(key, 0, len(self)).set_axis(self.index)
        if isinstance(key, list):
            return replace(self, chunks={name: self.chunks[name] for name in key})
        mask = np.asarray(key, dtype=bool)
        if mask.all():
            return replace(self)
        if not is_too_large(int(mask.sum()) * len(self.chunks)):
            return self.iloc[np.flatnonzero(mask)]
        chosen = ((name, values.array[mask]) for name, values in self.items())
        return replace(Spilled.of_columns(chosen, self.index[mask]), attrs=self.attrs)

    def __setitem__(self, name: str, values: pd.Series) -> None:
        """Into a scratch file that is open already: a wide table would run out of them."""
        scratch = next(iter(self.chunks.values()))[0].scratch
        self.chunks = self.chunks | {name: [*_written(values, 0, scratch)]}

    def get(self, name: str | None, default: Any = None) -> Any:
        return self[name] if name in self.chunks else default

    def items(self) -> Iterator[tuple[str, pd.Series]]:
        return ((name, self[name]) for name in self.chunks)

    def assign(self, /, **columns: Any) -> "Spilled":
        added = Spilled.of_columns(columns.items(), self.index)
        return replace(self, chunks=self.chunks | added.chunks)

    def drop(self, *, columns: str | Iterable[str], errors: str = "ignore") -> "Spilled":
        unwanted = {columns} if isinstance(columns, str) else set(columns)
        return replace(self, chunks={n: c for n, c in self.chunks.items() if n not in unwanted})

    def set_axis(self, labels: Sequence[Any], *, axis: int = 0) -> "Spilled":
        if axis:
            return replace(self, chunks=dict(zip(labels, self.chunks.values(), strict=True)))
        return replace(self, index=pd.Index(labels))

    def reset_index(self, *, drop: bool) -> "Spilled":
        return replace(self, index=pd.RangeIndex(len(self)))

    def copy(self, *, deep: bool) -> "Spilled":
        return replace(self)

    def _rows(self, key: slice | np.ndarray) -> pd.DataFrame:
        if isinstance(key, slice):
            start, stop, _ = key.indices(len(self))
            columns = {name: self._column(name, start, stop) for name in self.chunks}
        else:
            start, stop = (int(key.min()), int(key.max()) + 1) if len(key) else (0, 0)
            columns = {n: self._column(n, start, stop, key - start) for n in self.chunks}
        index = self.index[key]
        frame = pd.DataFrame(columns, pd.RangeIndex(len(index)), copy=False).set_axis(index)
        frame.attrs = self.attrs
        return frame

    def _column(self, name: str, start: int, stop: int, rows: np.ndarray | None = None) -> Any:
        from rarecast.tables.chunks import read_column

        return read_column(self.chunks[name], start, stop, rows).rename(name)


type Frame = pd.DataFrame | Spilled


def end_to_end(pieces: Iterable[pd.DataFrame]) -> Frame:
    """One frame of at least one piece: in memory if it is small, or if it came whole."""
    pieces, held, cells = iter(pieces), [], 0
    for piece in pieces:
        held.append(piece)
        if is_too_large(cells := cells + piece.size) and len(held) > 1:
            return Spilled.of_pieces(chain((held.pop(0) for _ in range(len(held))), pieces))
    return held[0] if len(held) == 1 else pd.concat(held)


def side_by_side(*frames: Frame) -> Frame:
    """Frames that have the same index, and different names."""
    if not any(isinstance(frame, Spilled) for frame in frames):
        return pd.concat(frames, axis=1)
    spilled = [f if isinstance(f, Spilled) else Spilled.of_pieces([f]) for f in frames]
    return replace(spilled[0], chunks={n: c for one in spilled for n, c in one.chunks.items()})


def frame_like(model: Frame, columns: Iterable[tuple[str, Any]]) -> Frame:
    """Columns for the rows of `model`, on disk if it is."""
    if isinstance(model, Spilled):
        return Spilled.of_columns(columns, model.index)
    return pd.DataFrame(dict(columns), index=model.index, copy=False)


def in_memory(frame: Frame) -> pd.DataFrame:
    return frame.iloc[:] if isinstance(frame, Spilled) else frame


def spans(count: int, breadth: int) -> list[slice]:
    """Runs of rows, or of columns, that are few enough to hold. There is at least one."""
    at_once = max(1, MOST_CELLS_HELD // max(breadth, 1))
    return [slice(start, start + at_once) for start in range(0, max(count, 1), at_once)]


def in_pieces(frame: Frame) -> Iterator[pd.DataFrame]:
    return (frame.iloc[span] for span in spans(*frame.shape))
