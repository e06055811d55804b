"""A large table's codes, which wait on disk and give their rows and columns as an array does."""

from collections.abc import Iterable
from typing import Any, cast

import numpy as np

from rarecast.tables.spilling import Scratch

MOST_CODES_HELD = 1 << 27


class SpilledMatrix:
    """Each column is mapped only while it is read, so that its pages do not stay in memory."""

    def __init__(self, columns: Iterable[np.ndarray], shape: tuple[int, int], dtype: type) -> None:
        self.shape, self.dtype, self._scratch = shape, np.dtype(dtype), Scratch()
        self._offsets = np.array([self._scratch.append(values.data) for values in columns])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> np.ndarray:
        """`[rows]` or `[rows, columns]`. Where both are lists, all of their pairs are meant."""
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        if isinstance(rows, np.ndarray) and rows.dtype == bool:
            rows = np.flatnonzero(rows)
        offsets = self._offsets[columns]
        if not offsets.ndim:
            return np.array(self._mapped(offsets)[rows])
        is_slice = isinstance(rows, slice)
        shape = len(range(*rows.indices(len(self))) if is_slice else rows), len(offsets)
        # As NumPy lays out its own selections: sums round differently in another order.
        found = np.empty(shape, self.dtype, order="F" if is_slice else "C")
        for place, offset in enumerate(offsets):
            found[:, place] = self._mapped(offset)[rows]
        return found

    def _mapped(self, offset: int) -> np.ndarray:
        return np.memmap(self._scratch.file, self.dtype, "r", int(offset), len(self))


def matrix_of(
    columns: Iterable[np.ndarray], shape: tuple[int, int], dtype: type, may_spill: bool
) -> np.ndarray:
    """One that may spill is only to be indexed, by a column or by some rows at a time."""
    if may_spill and shape[0] * shape[1] > MOST_CODES_HELD:
        return cast(np.ndarray, SpilledMatrix(columns, shape, dtype))
    matrix: np.ndarray = np.empty(shape, dtype=dtype, order="F")
    for place, values in enumerate(columns):
        matrix[:, place] = values
    return matrix
