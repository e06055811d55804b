"""Statistics of many slices of one array, each a function of its own slice alone.

A running sum, or a database's segment tree, rounds differently as other rows come and go. A row's
features would then differ between scoring and training, and an unlabelled file would retrain.
"""

from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

Summary = tuple[np.ndarray, ...]


def range_stats(
    values: np.ndarray, first: np.ndarray, last: np.ndarray, wanted: Collection[str]
) -> dict[str, np.ndarray]:
    """Of each `values[first:last]`. The slices must not nest, as windows of one length do not."""
    count = (last - first).astype(float)
    found = {"count": count}

    def fold(start: Summary, merge: Callable[[Summary, Summary], Summary]) -> Summary:
        return _fold(start, merge, first, last)

    for stat, pick in (("min", np.minimum), ("max", np.maximum), ("sum", np.add)):
        if stat in wanted or (stat == "sum" and "mean" in wanted):
            (found[stat],) = fold((values,), lambda a, b, f=pick: (f(a[0], b[0]),))  # type: ignore[misc]
    if "mean" in wanted:
        found["mean"] = found["sum"] / np.maximum(count, 1)
    if "std" in wanted:
        *_, squares = fold((np.ones(len(values)), values, np.zeros(len(values))), _pooled)
        found["std"] = np.sqrt(squares / np.where(count > 1, count - 1, np.nan))
    if "distinct" in wanted:
        found["distinct"] = count - _repeats(values, first, last)
    return found


def _fold(
    blocks: Summary,
    merge: Callable[[Summary, Summary], Summary],
    first: np.ndarray,
    last: np.ndarray,
) -> Summary:
    """Merges blocks of 1, 2, 4... values, counted from each slice's own start. NaN if empty."""
    totals = tuple(np.full(len(first), np.nan) for _ in blocks)
    lengths, size = last - first, 1
    while size <= lengths.max(initial=0):
        takes = np.flatnonzero(lengths & size)
        done = lengths[takes] & (size - 1)
        block = tuple(column[first[takes] + done] for column in blocks)
        merged = merge(tuple(total[takes] for total in totals), block)
        for total, alone, together in zip(totals, block, merged, strict=True):
            total[takes] = np.where(done > 0, together, alone)
        blocks = merge(tuple(b[:-size] for b in blocks), tuple(b[size:] for b in blocks))
        size *= 2
    return totals


def _pooled(a: Summary, b: Summary) -> Summary:
    """Chan's merge of two (count, mean, squared deviations), which large values do not upset."""
    count, gap = a[0] + b[0], b[1] - a[1]
    return count, a[1] + gap * b[0] / count, a[2] + b[2] + gap**2 * a[0] * b[0] / count


def _repeats(values: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """In each slice, how many values have an equal one before them."""
    earlier = pd.Series(np.arange(len(values))).groupby(values).shift().to_numpy()
    later = np.flatnonzero(~np.isnan(earlier))
    # Sorted, the slices that hold both of such a pair are one run.
    order = np.lexsort((last, first))
    start = np.searchsorted(last[order], later, "right")
    stop = np.maximum(np.searchsorted(first[order], earlier[later], "right"), start)
    steps = np.bincount(start, minlength=len(first) + 1) - np.bincount(
        stop, minlength=len(first) + 1
    )
    repeats = np.empty(len(first))
    repeats[order] = np.cumsum(steps)[:-1]
    return repeats
