"""A table to study, and how thoroughly."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from rarecast.classifier.preparation import Labelled
from rarecast.errors import counted
from rarecast.files import digest
from rarecast.tables.splits import row_hashes, sample_classes

PAPERS_SEEDS = (42, 456, 1024, 2026, 3407)
QUICK_EVENTS, QUICK_NORMALS = 600, 2400


def seeds(count: int) -> list[int]:
    return [*PAPERS_SEEDS, *range(5000, 5000 + count)][:count]


@dataclass(frozen=True, eq=False)
class Subject:
    name: str
    rows: Labelled
    sites: pd.Series | None = None
    notes: list[str] = field(default_factory=list)

    @cached_property
    def digest(self) -> str:
        rows = self.rows
        sites = None if self.sites is None else row_hashes(self.sites.to_frame())
        arrays = row_hashes(rows.frame), rows.y, rows.groups, rows.entities, rows.time, sites
        hashes = [digest(array.tobytes()) for array in arrays if array is not None]
        return digest([list(rows.frame.columns), *hashes])

    def sampled(self) -> Self:
        y = self.rows.y
        if len(y) <= QUICK_EVENTS + QUICK_NORMALS:
            return self
        kept, _ = sample_classes(y, QUICK_EVENTS, QUICK_NORMALS, np.random.default_rng(0))
        note = (
            f"--quick took {len(kept):,} of the {len(y):,} rows. Events are {y[kept].mean():.1%} "
            f"of those and {y.mean():.1%} of all, which changes AUPRC, precision and F1."
        )
        is_kept = np.isin(np.arange(len(y)), kept)
        sites = None if self.sites is None else self.sites[is_kept]
        return replace(self, rows=self.rows[is_kept], sites=sites, notes=[*self.notes, note])

    def ungrouped(self) -> Self:
        """As the papers split: any row may go to either side."""
        shared = len(self.rows.y) - len(np.unique(self.rows.groups))
        note = f"Repeats and shared entities may leak across a split, in {counted(shared, 'row')}."
        rows = replace(self.rows, groups=np.arange(len(self.rows.y)), entities=None)
        return replace(self, rows=rows, notes=self.notes + [note] * bool(shared))
