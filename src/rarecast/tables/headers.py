"""Which rows of a sheet or a text file are titles, names, units and totals, and not data."""

import re
from itertools import zip_longest

import numpy as np
import pandas as pd

from rarecast.errors import DataError
from rarecast.tables.markers import MARKERS
from rarecast.tables.numbers import NUMBER, decimal_mark, parse_numbers

Row = list[str]
_MOST_HEADER_ROWS = 4
_TOTALS = re.compile(r"((grand )?totals?|sum):?", re.I)
# A number, a date, a time, or a reading such as <0.5 or 12%.
_VALUE = re.compile(r"(?!0/1$)[^\w\[(]*\d[\W\dTZ]*([eE][-+]?\d+| [AP]M)?")
_STAND_IN = re.compile(r"([xvfc]|col|column|var|field|unnamed:?)[ _]?\d+|y|", re.I)
_UNIT = re.compile(r"[\[(].*[\])]|\S{1,2}|.*[/%°].*")
_DIGITS = re.compile(r"\d+")


def span(row: Row) -> int:
    """Cells up to the last that holds anything."""
    return len(row) - next(gap for gap, cell in enumerate(reversed(row)) if cell)


def find_header(top: list[Row], width: int) -> tuple[Row, int]:
    """The names, and how many of these first rows come before the data."""
    used = max(span(row) for row in top if len(row) == width)
    # Blank cells to the left of a table are a margin.
    margin = min(len(row) - span(row[::-1]) for row in top if len(row) == width)
    for first, row in enumerate(top):
        if len(row) >= used and sum(map(bool, row)) > (used - margin) / 2:
            break
        if _is_short_header(row, top[first + 1 :], used):
            raise DataError(
                f"Its header has {len(row)} names where its rows have {used} cells. Name every "
                "column, and quote cells that hold the delimiter."
            )
    else:
        raise _no_header()

    end = first + 1 + _further_headers(top[first + 1 :])
    names = top[first]
    for lower in top[first + 1 : end]:
        if _names_better(lower, names):
            names = lower
    _require_names(names, top[end:])
    return names, end


def count_titles(top: list[Row], width: int) -> int:
    """Without a header to end them, only short lines of words are safely titles."""
    return next(
        number
        for number, row in enumerate(top)
        if len(row) >= width or any(map(_VALUE.fullmatch, row))
    )


def ends_in_totals(rows: pd.DataFrame) -> bool:
    """A spreadsheet's last line. "Total" can also be a value, in a full row that sums nothing."""
    last = rows.iloc[-1].dropna()
    name, word = last.index[0], last.iloc[0]
    if not _TOTALS.fullmatch(word) or (rows[name] == word).sum() > 1:
        return False
    return len(last) <= rows.shape[1] / 2 or any(_ends_in_sum(rows[n]) for n in last.index[1:])


def _ends_in_sum(text: pd.Series) -> bool:
    values, _ = parse_numbers(text, decimal_mark([text], ".") or ".")
    # Cells are shown rounded, and summed unrounded.
    return bool(values[-1] and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-2))


def _is_short_header(row: Row, below: list[Row], used: int) -> bool:
    """Taken for a title, it would hand its place to the first row of data."""
    return used / 2 < len(row) < used and all(row) and any(map(_VALUE.fullmatch, below[0]))


def _further_headers(rows: list[Row]) -> int:
    """How many of the rows under the first header are headers too."""
    count = 0
    while count < min(len(rows), _MOST_HEADER_ROWS) and not any(map(_VALUE.fullmatch, rows[count])):
        count += 1
    while count and not all(_heads(row, rows[count:]) for row in rows[:count]):
        count -= 1
    return count


def _heads(row: Row, data: list[Row]) -> bool:
    """Words above columns of numbers, and nothing that is like the cells under it."""
    above_numbers = elsewhere = 0
    for cell, *column in zip_longest(row, *data, fillvalue=""):
        if not _is_filled(cell):
            continue
        below = [*filter(_is_filled, column)]
        if _DIGITS.sub("0", cell) in {_DIGITS.sub("0", other) for other in below}:
            return False
        if below and all(map(_VALUE.fullmatch, below)):
            above_numbers += 1
        else:
            elsewhere += 1
    return above_numbers > 1 or (above_numbers == 1 and not elsewhere and len(row) > 1)


def _is_filled(cell: str) -> bool:
    return bool(cell) and cell.lower() not in MARKERS


def _names_better(lower: Row, upper: Row) -> bool:
    """The upper row counts, unless it only numbers or groups the columns that the lower names."""
    named = [*filter(_is_filled, lower)]
    if len(set(named)) < len(named) or sum(map(bool, map(_UNIT.fullmatch, named))) > len(named) / 2:
        return False
    distinct = len(set(filter(None, upper)))
    if all(map(_STAND_IN.fullmatch, upper)):
        return len(named) >= distinct
    # One blank is the name that pandas and R give an index.
    return len(named) > distinct + (not upper[0])


def _require_names(names: Row, data: list[Row]) -> None:
    """Distinct numbers can be names (sensors, wavelengths); a row of data looks otherwise."""
    numbers = [name for name in names if NUMBER.fullmatch(name)]
    counts_up = numbers == [str(position) for position in range(len(numbers))]
    all_values = not counts_up and all(
        not _is_filled(name)
        or _VALUE.fullmatch(name)
        or _DIGITS.sub("0", name) in {_DIGITS.sub("0", cell) for cell in column}
        for name, *column in zip_longest(names, *data, fillvalue="")
    )
    if len(set(numbers)) < len(numbers) or all_values:
        raise _no_header()


def _no_header() -> DataError:
    return DataError(
        "Its first line holds values, not column names. Add a header line, or say --no-header "
        "(header=False in Python)."
    )
