"""Target encoding: each level's event rate, for categories with too many levels for indicators."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarecast.models.features import Columns

# A level's rate is pulled toward the table's by this many events' worth of rows.
PRIOR_EVENTS = 2.0


@dataclass(frozen=True)
class Rates:
    columns: np.ndarray
    lifts: list[np.ndarray]  # for each column and level, the log of its rate over the table's

    @classmethod
    def fit(cls, columns: Columns, codes: np.ndarray, y: np.ndarray, rows: np.ndarray) -> Self:
        lifts, overall = [], y[rows].sum() / max(rows.sum(), 1)
        for column, counts in zip(columns.wide, columns.counts, strict=True):
            known = rows & ~np.isnan(codes[:, column])
            levels = codes[known, column].astype(int)
            # The last place stays empty, and so neutral, for unknown levels.
            events = np.bincount(levels, y[known], len(counts))
            expected = np.bincount(levels, minlength=len(counts)) * overall
            lifts.append(np.log((events + PRIOR_EVENTS) / (expected + PRIOR_EVENTS)))
        return cls(columns.wide, lifts)

    def apply(self, codes: np.ndarray) -> np.ndarray:
        encoded = np.empty((len(codes), len(self.columns)), dtype=np.float32)
        for index, (column, lifts) in enumerate(zip(self.columns, self.lifts, strict=True)):
            encoded[:, index] = lifts[np.nan_to_num(codes[:, column], nan=-1).astype(int)]
        return encoded
