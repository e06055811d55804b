"""CSV that a spreadsheet opens without running any of it."""

from pathlib import Path

import pandas as pd

from rarecast.files import atomic

_FORMULA = r"(?s)[=+\-@\t\r].*"
_SIGNED_NUMBER = r"[-+]\d+(\.\d+)?"


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    safe = pd.concat([_as_text(values) for _, values in frame.items()], axis=1)
    header = list(_as_text(pd.Series(frame.columns, dtype="str")))
    with atomic(path) as scratch:
        safe.to_csv(scratch, header=header, index=False, lineterminator="\n")


def _as_text(values: pd.Series) -> pd.Series:
    if not isinstance(values.dtype, pd.StringDtype):
        return values
    is_formula = values.str.fullmatch(_FORMULA) & ~values.str.fullmatch(_SIGNED_NUMBER)
    return values.mask(is_formula, "'" + values)
