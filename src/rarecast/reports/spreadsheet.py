"""CSV that a spreadsheet opens without running any of it."""

from collections.abc import Collection, Iterable
from pathlib import Path

import pandas as pd

from rarecast.files import atomic

_FORMULA = r"(?s)[=+\-@\t\r].*"
_SIGNED_NUMBER = r"[-+]\d+(\.\d+)?"


def write_csv(path: Path, rows: pd.DataFrame | Iterable[pd.DataFrame]) -> None:
    """Pieces are written as they come."""
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as out:
        for place, frame in enumerate([rows] if isinstance(rows, pd.DataFrame) else rows):
            safe = pd.concat([_as_text(values) for _, values in frame.items()], axis=1)
            header = list(_as_text(pd.Series(frame.columns, dtype="str")))
            safe.to_csv(out, header=False if place else header, index=False, lineterminator="\n")


def heading(name: str, taken: Collection[str], role: str) -> str:
    """Of two columns named `flag`, a reader would silently take either."""
    return f"{name} ({role})" if name in taken else name


def _as_text(values: pd.Series) -> pd.Series:
    if not isinstance(values.dtype, pd.StringDtype):
        return values
    is_formula = values.str.fullmatch(_FORMULA) & ~values.str.fullmatch(_SIGNED_NUMBER)
    return values.mask(is_formula, "'" + values)
