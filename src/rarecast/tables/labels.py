"""Which of a label's two values is the event."""

from typing import Any

import numpy as np
import pandas as pd

from rarecast.errors import DataError, TooFewEventsError, counted, listing


def binary_labels(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The two classes, sorted, and whether each row has the second."""
    values = np.asarray(y)
    if values.shape != (n_rows,):
        raise DataError(f"y must hold one label for each of {n_rows} rows; got {values.shape}.")
    if (blank := np.flatnonzero(pd.isna(values))).size:
        raise DataError(f"y is missing in rows {listing(blank + 1)}. Leave those rows out.")
    classes, positions = np.unique(values, return_inverse=True)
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


def rarer_class(is_second: np.ndarray) -> int:
    """The position of the rarer class; the second on a tie."""
    return int(is_second.mean() <= 0.5)
