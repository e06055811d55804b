"""What people write for a missing value."""

import pandas as pd

MARKERS = ("na", "n/a", "#n/a", "nan", "null", "none", "nil", "missing", "?", "-", "--", ".")


def is_marker(text: pd.Series) -> pd.Series:
    return text.str.lower().isin(MARKERS)
