"""Which of a label's two values is the event."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rarecast.errors import DataError, SettingsError, TooFewEventsError, counted, listing
from rarecast.tables.markers import is_marker


def binary_labels(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The two classes, sorted, and whether each row has the second."""
    values = np.asarray(y)
    if values.shape != (n_rows,):
        raise DataError(f"y must hold one label for each of {n_rows} rows; got {values.shape}.")
    if (blank := np.flatnonzero(pd.isna(values))).size:
        raise DataError(f"y is missing in rows {listing(blank + 1)}. Leave those rows out.")
    try:
        classes, positions = np.unique(values, return_inverse=True)
    except TypeError as error:
        raise DataError("y mixes text and numbers. Give all labels one type.") from error
    if len(classes) == 1:
        raise TooFewEventsError(
            f"y has only one class in {counted(n_rows, 'row')}. Add rows of the other class."
        )
    if len(classes) != 2:
        raise DataError(
            f"Only binary classification is supported. y has {len(classes)} values; "
            "recode it as event or not."
        )
    return classes, positions == 1


def event_position(classes: np.ndarray, is_second: np.ndarray, positive: Any) -> int:
    """Which class is the event: `positive`; else 1 or True; else the rarer, or the second."""
    if positive is None:
        return int(classes.tolist() == [0, 1] or is_second.mean() <= 0.5)
    if positive not in classes.tolist():
        raise SettingsError(f"positive={positive!r} is not one of y's two labels.")
    return int(classes.tolist().index(positive))


def label_key(text: str) -> str:
    """One spelling for a label as files write it: 1, 1.0, TRUE and Yes are the same."""
    key = re.sub(r"^([-+]?\d+)[.,]0*$", r"\1", text.strip().casefold())
    return {"true": "1", "yes": "1", "false": "0", "no": "0"}.get(key, key)


def read_events(
    text: pd.Series, positive: str, negative: Sequence[str]
) -> tuple[pd.Series, np.ndarray]:
    """True, False or missing for each row, and the row numbers whose label is none of these."""
    meanings = dict.fromkeys(map(label_key, negative), False) | {label_key(positive): True}
    codes, distinct = pd.factorize(text)
    meant = pd.array([meanings.get(label_key(value)) for value in distinct], dtype="boolean")
    events = pd.Series(meant.take(codes, allow_fill=True), index=text.index)
    return events, np.flatnonzero(events.isna() & text.notna() & ~is_marker(text)) + 1
