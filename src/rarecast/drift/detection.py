"""Tests each column of a batch, and holds the chance of any false alarm to one in a hundred."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import kolmogorov
from scipy.stats import hypergeom

from rarecast.errors import DataError, suggestion
from rarecast.tables.codec import UNKNOWN, Codec, as_frame, kind_of, require_columns

FALSE_ALARM_RATE = 0.01
# The share of rows that must have moved, however sure the test is.
SMALLEST_EFFECT = 0.15
FEWEST_ROWS = 30
_MOST_ROWS = 20_000
_BINS = 32
_MOST_LEVELS = 20
_FEWEST_WINDOWS, _MOST_WINDOWS = 4, 50

Change = Literal["shifted", "dead", "missing rate", "stuck", "new category", "relation"]


@dataclass(frozen=True)
class Finding:
    column: str
    change: Change
    effect: float  # the largest gap between the two samples' shares, from 0 to 1
    p_value: float  # corrected for the number of tests
    drifted: bool
    suspect: bool = False
    detail: str = ""


@dataclass(frozen=True)
class Drift:
    """`findings` has every tested column, worst first."""

    findings: list[Finding]
    tested: int = 0

    @property
    def columns(self) -> list[str]:
        return [finding.column for finding in self.findings if finding.drifted]

    @property
    def alert(self) -> bool:
        return bool(self.columns)


def detect_drift(
    reference: Any,
    batch: Any,
    time: Any = None,
    *,
    groups: str | None = None,
    importance: dict[str, float] | None = None,
    false_alarm_rate: float = FALSE_ALARM_RATE,
) -> Drift:
    """Compare `batch` with `reference`, column by column. Date columns are not tested.

    `time` is a column of `reference`, or a value for each of its rows. With it, a column must
    also stray further than the reference's own stretches of the batch's length do.
    """
    reference, batch = as_frame(reference), as_frame(batch)
    if not len(reference) or not len(batch):
        raise DataError(f"Both need rows; got {len(reference)} and {len(batch)}.")
    if isinstance(time, str):
        if time not in reference:
            raise DataError(f"reference has no column {time!r}. {suggestion(time, reference)}")
        reference, time = reference.drop(columns=time), reference[time]
    if time is not None:
        if len(time) != len(reference):
            raise DataError(f"time must hold one value for each of {len(reference)} rows.")
        reference = reference.iloc[pd.Series(time).reset_index(drop=True).sort_values().index]
    tested = [name for name, values in reference.items() if kind_of(values) != "date"]
    tested = [name for name in tested if name != groups]
    require_columns(batch, tested)

    # Thinning keeps the order, so a window still spans as long as the batch does.
    stride = 1 + len(reference) // _MOST_ROWS
    window = None if time is None else max(1, len(batch) // stride)
    reference = reference[tested].iloc[::stride]
    batch = batch.iloc[:: 1 + len(batch) // _MOST_ROWS]
    findings = []
    for column in Codec.fit(reference).columns:
        before, after = (column.encode(rows[column.name]) for rows in (reference, batch))
        ordered = column.kind == "number"
        findings.append(_judge(column.name, ordered, before, after, window, 2 * len(tested)))
    return Drift(sorted(findings, key=lambda f: (not f.drifted, -f.effect)), len(findings))


def _judge(
    name: str, ordered: bool, before: np.ndarray, after: np.ndarray, window: int | None, tests: int
) -> Finding:
    """The worse of two tests: on the share of missing cells, and on the other cells' values."""
    bins_before, bins_after = _binned(before, after, ordered)
    size = max(bins_before.max(), bins_after.max(), 1) + 1
    was, now = (np.bincount(bins, minlength=size) for bins in (bins_before, bins_after))
    windows = _window_counts(bins_before, window, size)

    def finding(change: Change, counts: list[np.ndarray], by_order: bool) -> Finding:
        was, now, windows = counts
        effect = float(_gap(was, now, by_order))
        # Most columns stop here, and skip the cost of exact tails.
        p_value = 1.0 if effect < SMALLEST_EFFECT else _p_value(was, now, by_order, effect)
        corrected = min(1.0, p_value * tests)
        drifted = corrected <= FALSE_ALARM_RATE and effect > _wobble(_gap(was, windows, by_order))
        return Finding(name, change, effect, corrected, drifted, drifted, "has changed")

    filled = [counts[..., 1:] for counts in (was, now, windows)]
    gaps = [np.stack([c[..., 0], c[..., 1:].sum(-1)], axis=-1) for c in (was, now, windows)]
    return max(
        finding("shifted", filled, ordered),
        finding("missing rate" if filled[1].any() else "dead", gaps, False),
        key=lambda found: (found.drifted, found.effect),
    )


def _binned(before: np.ndarray, after: np.ndarray, ordered: bool) -> list[np.ndarray]:
    """Bin 0 is missing. Levels that the reference lacks share a bin with its rarest."""
    known = np.sort(before[np.isfinite(before)])
    edges = np.unique(known[np.linspace(0, len(known) - 1, _BINS * bool(known.size)).astype(int)])

    def bins(values: np.ndarray) -> np.ndarray:
        if ordered:  # A value on an edge has a bin of its own, so ties are told apart.
            below, up_to = edges[:, None] < values, edges[:, None] <= values
            return below.sum(axis=0, dtype=np.int8) + up_to.sum(axis=0, dtype=np.int8)
        return np.where(values == UNKNOWN, _MOST_LEVELS, np.minimum(values, _MOST_LEVELS))

    return [np.where(np.isfinite(v), bins(v) + 1, 0).astype(int) for v in (before, after)]


def _window_counts(bins: np.ndarray, window: int | None, size: int) -> np.ndarray:
    """Counts for consecutive stretches of the reference; none if it has no order."""
    if window is None:
        return np.zeros((0, size))
    count = max(_FEWEST_WINDOWS, len(bins) // window)
    stretch = np.arange(len(bins)) * count // len(bins)
    counts = np.bincount(stretch * size + bins, minlength=count * size).reshape(count, size)
    return counts[:: 1 + count // _MOST_WINDOWS]


def _gap(was: np.ndarray, now: np.ndarray, ordered: bool) -> np.ndarray:
    """Kolmogorov's distance for ordered bins, and total variation for others; 0 with no rows."""
    totals = [counts.sum(-1, keepdims=True) for counts in (was, now)]
    moved = now / np.maximum(totals[1], 1) - was / np.maximum(totals[0], 1)
    gap = np.abs(moved.cumsum(-1)).max(-1) if ordered else np.abs(moved).sum(-1) / 2
    return np.where((totals[0] * totals[1])[..., 0] > 0, gap, 0)


def _p_value(was: np.ndarray, now: np.ndarray, ordered: bool, effect: float) -> float:
    n_was, n_now = was.sum(), now.sum()
    if ordered:
        return float(kolmogorov(effect * np.sqrt(n_was * n_now / (n_was + n_now))))
    # Exact tails for each level: chi-squared is far too eager on rare levels in small batches.
    seen = was + now > 0
    level = hypergeom(n_was + n_now, (was + now)[seen], n_now)
    return float(2 * seen.sum() * np.minimum(level.cdf(now[seen]), level.sf(now[seen] - 1)).min())


def _wobble(gaps: np.ndarray) -> float:
    """How far an ordinary batch may stray; capped, so that a column can always raise an alert."""
    return min(0.9, max(1.25 * gaps.max(), gaps.mean() + 4 * gaps.std())) if gaps.size else 0.0
