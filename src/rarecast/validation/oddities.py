"""What is unusual about a file that is accepted all the same. Each finding is a sentence."""

import numpy as np
import pandas as pd
from scipy.stats import binom

from rarecast.errors import counted, listing
from rarecast.tables.spilling import Frame

_FEWEST_FILES, _FILES_REMEMBERED = 3, 30
_FEWEST_VALUES = 100


def odd_event_rate(events: pd.Series, stored: pd.Series, may_be_low: bool) -> str | None:
    """`may_be_low` where young rows have not had time to become events."""
    count, found, usual = int(events.count()), int(events.sum()), stored.mean()
    if stored.count() < _FEWEST_VALUES or not count or not 0 < usual < 1:
        return None
    # The stored rate is an estimate too, so a file must stray from one well to either side of it.
    high = binom.sf(found - 1, count, min(1, 1.5 * usual)) < 0.001
    low = not may_be_low and binom.cdf(found, count, usual / 2) < 0.001
    if not (high or low):
        return None
    return (
        f"{found:,} of its {counted(count, 'new label')} are events ({found / count:.1%}), against "
        f"{usual:.1%} of those stored. Check whether the events or their recording changed."
    )


def odd_row_count(rows: int, first_load: list[int], since: list[int]) -> str | None:
    """A first load is often years of history, and counts only until there are other files."""
    recent = (since if len(since) >= _FEWEST_FILES else first_load + since)[-_FILES_REMEMBERED:]
    if len(recent) < _FEWEST_FILES:
        return None
    usual, least, most = float(np.median(recent)), min(recent), max(recent)
    noise = 3 * np.sqrt(usual)
    if min(usual / 4, least / 2, usual - noise) <= rows <= max(4 * usual, 2 * most, usual + noise):
        return None
    return (
        f"It brings {counted(rows, 'new row')}, where {usual:,.0f} is usual. Check that the export "
        "is whole."
    )


def out_of_range(frame: Frame, stored: pd.DataFrame) -> tuple[list[str], str | None]:
    """Columns with a value far beyond all stored ones, or with many a little beyond."""
    found: dict[str, np.ndarray] = {}
    for name, values in stored.items():
        old, new = values.dropna().to_numpy(), frame[name].to_numpy()
        if len(old) < _FEWEST_VALUES:
            continue
        beyond = np.fmax(old.min() - new, new - old.max())
        if not (beyond > 0).any():
            continue
        span, bulk = np.ptp(old), np.ptp(np.quantile(old, [0.05, 0.95]))
        # A record says less where the tail has been long, or the file outnumbers the stored rows.
        reach = span * max(0.5, (span / bulk) ** 2 / 2) if bulk else np.inf
        far = beyond > reach * max(1, np.count_nonzero(~np.isnan(new)) / len(old))
        near = beyond > span / 10
        if near.sum() >= max(5, len(new) / 5):
            found[name] = near
        elif far.any():
            found[name] = far
    if not found:
        return [], None
    name, rows = next(iter(found.items()))
    return list(found), (
        f"{counted(len(found), 'column')} left the stored range: {listing(found)}. {name!r} did in "
        f"{counted(int(rows.sum()), 'row')} (rows {listing(np.flatnonzero(rows) + 1)}). Check the "
        "units."
    )
