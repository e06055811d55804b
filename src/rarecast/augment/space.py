"""The continuous space in which generators work, and the way back to valid rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_MOST_LEVELS = 30


@dataclass(frozen=True)
class Layout:
    """What each coordinate means. It ignores the label, so all folds can share it."""

    numbers: np.ndarray
    whole: np.ndarray  # for each number, whether it never has a fraction
    categories: np.ndarray
    slots: np.ndarray  # for each category: missing, its common levels, and all rarer ones
    flagged: np.ndarray  # one number for each pattern of missing values
    flag_of_number: np.ndarray

    @classmethod
    def fit(cls, codes: np.ndarray, is_category: np.ndarray) -> Self:
        numbers, categories = np.flatnonzero(~is_category), np.flatnonzero(is_category)
        whole = np.array([not np.any(codes[:, i] % 1 > 0) for i in numbers], dtype=bool)
        slots = _slot(codes[:, categories]).max(axis=0, initial=0) + 1
        patterns: dict[bytes, int] = {}
        flag_of_number = np.array(
            [patterns.setdefault(np.isnan(codes[:, i]).tobytes(), len(patterns)) for i in numbers],
            dtype=int,
        )
        flagged = np.unique(flag_of_number, return_index=True)[1]
        return cls(numbers, whole, categories, slots, flagged, flag_of_number)


def _slot(levels: np.ndarray) -> np.ndarray:
    return np.minimum(np.nan_to_num(levels + 1), _MOST_LEVELS + 1).astype(int)


class Space:
    """Standardised numbers, missing flags and one-hot categories, scaled on `rows`."""

    def __init__(self, layout: Layout, rows: np.ndarray) -> None:
        self._layout = layout
        self._rows = rows
        known = np.ma.masked_invalid(rows[:, layout.numbers].astype(float))
        spread = known.std(axis=0).filled(0)
        self._centre, self._scale = known.mean(axis=0).filled(0), np.where(spread > 0, spread, 1)

    def encode(self, codes: np.ndarray) -> np.ndarray:
        layout = self._layout
        numbers = (codes[:, layout.numbers] - self._centre) / self._scale
        one_hots = [
            _slot(codes[:, [column]]) == np.arange(slots)
            for column, slots in zip(layout.categories, layout.slots, strict=True)
        ]
        parts = [np.nan_to_num(numbers).clip(-1e4, 1e4), np.isnan(numbers[:, layout.flagged])]
        return np.hstack([*parts, *one_hots], dtype=np.float32)

    def decode(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Codes that stay whole, in range and among the levels of the rows."""
        layout = self._layout
        widths = [len(layout.numbers), len(layout.flagged), *layout.slots]
        numbers, flags, *one_hots = np.split(points, np.cumsum(widths)[:-1], axis=1)
        codes = np.empty((len(points), self._rows.shape[1]), dtype=self._rows.dtype)

        real = self._rows[:, layout.numbers]
        numbers = (numbers * self._scale + self._centre).clip(
            np.fmin.reduce(real), np.fmax.reduce(real)
        )
        numbers[:, layout.whole] = numbers[:, layout.whole].round()
        numbers[(flags[:, layout.flag_of_number] > 0.5) & np.isnan(real).any(axis=0)] = np.nan
        codes[:, layout.numbers] = numbers

        for column, one_hot in zip(layout.categories, one_hots, strict=True):
            levels = self._rows[:, column]
            present = np.unique(_slot(levels))
            chosen = present[one_hot[:, present].argmax(axis=1)]
            for slot in present:
                wanted = chosen == slot
                codes[wanted, column] = rng.choice(levels[_slot(levels) == slot], wanted.sum())
        return codes
