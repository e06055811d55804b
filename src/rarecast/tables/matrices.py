"""A large table's codes, which wait on disk and give their rows and columns as an array does."""

from collections.abc import Iterable
from typing import Any, cast

import numpy as np

from rarecast.tables.spilling import Scratch, return_freed_memory, spans


class SpilledMatrix:
    """A few columns are mapped while they are read, so that their pages do not stay in memory."""

    def __init__(self, columns: Iterable[np.ndarray], shape: tuple[int, int], dtype: type) -> None:
        self.dtype: np.dtype = np.dtype(dtype)
        self.shape, self._scratch = shape, Scratch()
        for values in columns:
            self._scratch.append(values.data)
        return_freed_memory()

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> np.ndarray:
        """`[rows]`, or `[rows, column]`."""
        if isinstance(key, tuple):
            rows, column = key
            return np.array(self._mapped(slice(column, column + 1))[:, 0][rows])
        # As NumPy lays out its own selections: sums round differently in another order.
        if isinstance(key, slice):
            found = np.empty((len(range(len(self))[key]), self.shape[1]), self.dtype, order="F")
        else:
            key = np.flatnonzero(key) if key.dtype == bool else key
            found = np.empty((len(key), self.shape[1]), self.dtype)
        for columns in spans(self.shape[1], len(self)):
            found[:, columns] = self._mapped(columns)[key]
        return found

    def _mapped(self, columns: slice) -> np.ndarray:
        start, stop, _ = columns.indices(self.shape[1])
        offset, shape = start * len(self) * self.dtype.itemsize, (len(self), stop - start)
        return np.memmap(self._scratch.file, self.dtype, "r", offset, shape, "F")


def matrix_of(
    columns: Iterable[np.ndarray], shape: tuple[int, int], dtype: type, on_disk: bool
) -> np.ndarray:
    """One that is on disk is only to be indexed, by a column or by some rows at a time."""
    if on_disk:
        return cast(np.ndarray, SpilledMatrix(columns, shape, dtype))
    matrix: np.ndarray = np.empty(shape, dtype=dtype, order="F")
    for place, values in enumerate(columns):
        matrix[:, place] = values
    return matrix
