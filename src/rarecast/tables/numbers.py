"""Numbers as people write them: decimal commas, thousands separators and missing markers."""

import re
from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from rarecast.tables.markers import is_marker

Decimal = Literal[".", ","]
# Loosely, whichever mark is the decimal one.
NUMBER = re.compile(r"[-+]?(?=[.,]?\d)[\d.,]++([eE][-+]?\d+)?")
_GAPS = "' \u00a0\u202f\u2019"
_SIGNS = "$€£¥₹%"
_UNIT = f"^([-(]?)[{_SIGNS[:-1]}][ \u00a0]?|[ \u00a0\u202f]?[{_SIGNS}]$"
_CELLS_ASKED = 200


def _grammar(decimal: str, thousands: str) -> str:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}{_GAPS}]\d{{3}})+)"
    size = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)"
    # Ledgers write (12.50) and 12.50- for a debit. With one digit, it is a note or a grade.
    amount = rf"(?:{whole}[{decimal}]\d+|\d\d+|[1-9]\d{{0,2}}(?:[{thousands}{_GAPS}]\d{{3}})+)"
    return rf"(?:[-+−]?{size}(?:[eE][-+]?\d+)?|\({amount}\)|{amount}-)"


_GRAMMAR = {".": _grammar(".", ","), ",": _grammar(",", ".")}


def decimal_mark(columns: Iterable[pd.Series], usual: Decimal | None) -> Decimal | None:
    """The mark that these text columns show, or else `usual`.

    None if there is no usual one and a cell such as 1,234 could be read either way.
    """
    tops, commas_in = [], []
    for column in columns:
        text = pa.array(column.array, pa.large_string())
        tops.append(_top(text))
        commas_in.append(_top(text.filter(compute.match_substring(text, ","))))
    if usual != "," and not any(map(len, commas_in)):
        return "."
    asked = [cells.to_pandas() for cells in (*tops, *commas_in)]
    cells = pd.concat([pd.Series([], dtype="str"), *asked]).str.replace(_UNIT, r"\1", regex=True)
    with_point, with_comma = (cells.str.fullmatch(_GRAMMAR[mark]) for mark in ".,")
    points, commas = (with_point & ~with_comma).sum(), (with_comma & ~with_point).sum()
    if points != commas:
        return "." if points > commas else ","
    in_doubt = (with_comma & cells.str.contains(",", regex=False)).any()
    return usual or (None if in_doubt else ".")


def _top(text: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """A copy, as a slice would keep the whole column in memory."""
    return text if len(text) <= _CELLS_ASKED else text[:_CELLS_ASKED].take(np.arange(_CELLS_ASKED))


def parse_numbers(text: pd.Series, decimal: Decimal) -> tuple[np.ndarray, np.ndarray]:
    """The values, and which cells are neither a number nor missing."""
    if decimal == ".":
        try:
            return _cast(text), np.zeros(len(text), dtype=bool)
        except pa.ArrowInvalid:
            pass  # Something in the column needs a closer look.
    # Amounts in two currencies cannot be compared, so they stay text.
    signs = [sign for sign in _SIGNS if text.str.contains(sign, regex=False).any()]
    bare = text.str.replace(_UNIT, r"\1", regex=True) if len(signs) == 1 else text
    valid = bare.str.fullmatch(f"{_GRAMMAR[decimal]}|[-+]?(?i:inf|infinity)")
    plain = bare.where(valid).str.replace(
        f"[{',' if decimal == '.' else '.'}{_GAPS}]", "", regex=True
    )
    plain = plain.str.replace(",", ".").str.replace("−", "-")
    plain = plain.str.replace(r"^\(?(.*)[-)]$", r"-\1", regex=True)
    # A workbook stores 12% as 0.12, and its CSV must agree with it.
    scale = np.where(text.str.endswith("%"), 100, 1) if signs == ["%"] else 1
    return _cast(plain) / scale, (text.notna() & ~valid & ~is_marker(text)).to_numpy()


def _cast(text: pd.Series) -> np.ndarray:
    return np.asarray(pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False))
