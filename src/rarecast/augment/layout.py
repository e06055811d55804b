"""What a table's columns are like, apart from the label, so that all folds can share it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarecast.tables.rules import Rule

MOST_LEVELS = 30
_MOST_DECIMALS = 6
_ROWS_FOR_GRID = 20_000


@dataclass(frozen=True)
class Layout:
    numbers: np.ndarray
    grid: np.ndarray  # (numbers, 2): values are multiples of the first over the second, or NaN
    categories: np.ndarray
    slots: np.ndarray  # for each category: missing, its common levels, and all rarer ones
    flagged: np.ndarray  # one number for each pattern of missing values
    flag_of_number: np.ndarray  # -1 where it is never missing
    rules: tuple[Rule, ...]

    @classmethod
    def fit(cls, codes: np.ndarray, is_category: np.ndarray, rules: tuple[Rule, ...] = ()) -> Self:
        numbers, categories = np.flatnonzero(~is_category), np.flatnonzero(is_category)
        sample = codes[:: 1 + len(codes) // _ROWS_FOR_GRID]
        grid = np.array([_grid(sample[:, column]) for column in numbers]).reshape(-1, 2)
        slots = np.array([slot_of(codes[:, c]).max(initial=0) + 1 for c in categories], dtype=int)
        patterns: dict[bytes, int] = {}
        flagged: list[int] = []
        flag_of_number = np.full(len(numbers), -1)
        for index, column in enumerate(numbers):
            if (missing := np.isnan(codes[:, column])).any():
                flag_of_number[index] = patterns.setdefault(
                    np.packbits(missing).tobytes(), len(patterns)
                )
                flagged += [index] * (len(patterns) - len(flagged))
        flags = np.array(flagged, dtype=int)
        return cls(numbers, grid, categories, slots, flags, flag_of_number, rules)

    def tidy(self, numbers: np.ndarray, real: np.ndarray) -> np.ndarray:
        """On each column's grid, and within the range of the `real` numbers."""
        unit, scale = self.grid.T
        rounded = np.where(np.isnan(unit), numbers, (numbers * scale / unit).round() * unit / scale)
        return rounded.clip(np.fmin.reduce(real), np.fmax.reduce(real))


def slot_of(levels: np.ndarray) -> np.ndarray:
    return np.minimum(np.nan_to_num(levels + 1), MOST_LEVELS + 1).astype(int)


def _grid(values: np.ndarray) -> tuple[float, float]:
    """Whole numbers, halves, cents or whole days, if nearly all values are such."""
    tolerance = 2 * np.finfo(values.dtype).eps
    values = values[~np.isnan(values)].astype(float)
    if values.size and np.abs(values).max() < 1e12:
        for decimals in range(_MOST_DECIMALS + 1):
            scaled = values * 10**decimals
            fits = np.abs(scaled - scaled.round()) <= tolerance * np.abs(scaled)
            if fits.mean() >= (0.95 if decimals else 1):
                return np.gcd.reduce(scaled[fits].round().astype(np.int64)) or 1, 10**decimals
    elif values.size and not (values % 1).any():
        return 1, 1
    return np.nan, np.nan
