"""Held-out results for each ward, tool or age band. No group is small enough to point to anyone."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from rarecast.classifier.training import HeldOut
from rarecast.metrics.ranking import auprc
from rarecast.tables.codec import as_text

FEWEST_EVENTS, FEWEST_ROWS = 5, 20
MOST_GROUPS = 12  # of a number, or of a category that nobody asked for
_MOST_SHOWN = 100
OTHERS = "(all others)"


@dataclass(frozen=True)
class Subgroup:
    name: str
    rows: int
    events: int
    caught: int
    flagged: int
    predicted: float
    auprc: float


def subgroups(values: pd.Series, held_out: HeldOut) -> list[Subgroup]:
    """Small groups are pooled. None at all if even two cannot be shown."""
    judged = ~np.isnan(held_out.risk)
    y, risk, flag = (column[judged] for column in (held_out.y, held_out.risk, held_out.flag))
    names = _names(values[judged]).to_numpy()

    def can_show(rows: np.ndarray) -> bool:
        events = y[rows].sum()
        return bool(min(events, rows.sum() - events) >= FEWEST_EVENTS and rows.sum() >= FEWEST_ROWS)

    largest = pd.Series(names).value_counts().index[:_MOST_SHOWN]
    shown = [name for name in largest if can_show(names == name)]
    # A small pool could be worked out from the totals, so it takes in the next smallest group.
    while shown and (rest := ~np.isin(names, shown)).any() and not can_show(rest):
        shown.pop()
    in_order = pd.unique(names[values[judged].reset_index(drop=True).sort_values().index])
    members = {name: names == name for name in in_order if name in shown}
    if (rest := ~np.isin(names, shown)).any():
        members[OTHERS] = rest
    if len(members) < 2:
        return []
    return [
        Subgroup(
            name,
            int(rows.sum()),
            int(y[rows].sum()),
            int((y & flag)[rows].sum()),
            int(flag[rows].sum()),
            float(risk[rows].mean()),
            auprc(y[rows], risk[rows]),
        )
        for name, rows in members.items()
    ]


def _names(values: pd.Series) -> pd.Series:
    if values.dtype.kind == "M":
        values = values.dt.year
    if values.dtype.kind in "fi" and values.nunique() > MOST_GROUPS:
        edges = np.unique([float(f"{edge:.3g}") for edge in values.quantile([0.25, 0.5, 0.75])])
        inner = [f"{low:g} to under {high:g}" for low, high in pairwise(edges)]
        bands = [f"under {edges[0]:g}", *inner, f"{edges[-1]:g} and over"]
        values = pd.cut(values, [-np.inf, *edges, np.inf], right=False, labels=bands).astype("str")
    return as_text(values).fillna("(missing)")
