"""Which columns are safe to learn from. `add` asks of all, and `schema update` of new ones."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rarecast.errors import listing
from rarecast.tables.spilling import Frame
from rarecast.validation.leaks import find_leak
from rarecast.validation.roles import reason_to_drop

_SUSPECTS_DESCRIBED = 3


@dataclass(frozen=True)
class Screened:
    left_out: dict[str, str]  # with the reason
    notes: list[str]


def screen_columns(frame: Frame, events: np.ndarray, time: pd.Series | None) -> Screened:
    """`events` is 1, 0 or NaN for each row."""
    labelled = ~np.isnan(events)
    is_event = events[labelled] == 1
    left_out, suspects, empty, constant = {}, {}, [], []
    for name, values in frame.items():
        if not values.count():
            empty.append(name)
            continue
        leak = find_leak(values[labelled], is_event) if 0 < is_event.sum() < len(is_event) else None
        if leak and leak.settles:
            left_out[name] = leak.words
        elif reason := reason_to_drop(name, values) or _comes_later(values, time):
            left_out[name] = reason
        elif leak:
            suspects[name] = leak
        elif (values.dropna() == values.dropna().iloc[0]).all():
            constant.append(name)

    by_reason: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        by_reason.setdefault(reason, []).append(name)
    notes = [
        f"Left out {listing(names, 8)}{': ' if len(names) == 1 else ', each because '}{reason}."
        for reason, names in by_reason.items()
    ]
    ranked = sorted(suspects, key=lambda name: -suspects[name].strength)
    notes += [
        f"{name!r} nearly gives the label away: {suspects[name].words}."
        for name in ranked[:_SUSPECTS_DESCRIBED]
    ]
    if rest := ranked[_SUSPECTS_DESCRIBED:]:
        notes.append(f"So it is with {listing(rest)}.")
    if ranked:
        notes.append("Drop any such column that is not yet known when a row is scored.")
    for state, names in (("Empty", empty), ("Constant", constant)):
        if names:
            notes.append(f"{state} so far, and kept in case that changes: {listing(names)}.")
    return Screened(left_out, notes)


def _comes_later(values: pd.Series, time: pd.Series | None) -> str | None:
    if time is None or not values.dtype.kind == time.dtype.kind == "M":
        return None
    if (values > time).sum() > 0.05 * values.count():
        return f"it is often later than {time.name!r}, so it may not have been known then"
    return None
