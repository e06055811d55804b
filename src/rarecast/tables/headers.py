"""Which rows of a sheet or a text file are titles, names, units and totals, and not data."""

import re
from collections.abc import Iterator
from itertools import takewhile, zip_longest

import numpy as np
import pandas as pd

from rarecast.errors import DataError
from rarecast.tables.markers import MARKERS
from rarecast.tables.numbers import NUMBER, decimal_mark, parse_numbers
from rarecast.tables.spilling import Frame

Row = list[str]
_MOST_HEADER_ROWS = 4
# Above fewer rows, that a column holds only numbers is no evidence against a word in it.
_FEWEST_TO_DOUBT = 5
_TOTALS = re.compile(r"((grand )?totals?|sum):?", re.I)
# A number, a date, a time, a reading such as <0.5 or 12%, or a formula that failed.
_VALUE = re.compile(r"(?!0/1$)[^\w\[(]*\d[\W\dTZ]*([eE][-+]?\d+| [AP]M)?|#[A-Z/0]+[!?]")
_STAND_IN = re.compile(r"([xvfc]|col|column|var|field|unnamed:?)[ _]?\d+|y|", re.I)
_UNIT = re.compile(r"[\[(].*[\])]|\S{1,2}|.*[/%°].*", re.S)
_DIGITS = re.compile(r"\d+")


def span(row: Row) -> int:
    """Cells up to the last that holds anything."""
    return len(row) - next(gap for gap, cell in enumerate(reversed(row)) if cell)


def find_header(top: list[Row], width: int) -> tuple[Row, int]:
    """The names, and how many of these first rows come before the data."""
    first = _first_header(top, width)
    names, end = top[first], first + 1 + _further_headers(top[first + 1 :])
    for lower in top[first + 1 : end]:
        if _names_better(lower, names):
            names = lower
        elif not _is_surely_header(lower, top[end:]):
            if (
                len(set(_above_numbers(lower, top[end:]))) > 1
                and len(top) - end >= _FEWEST_TO_DOUBT
            ):
                raise DataError(
                    "Row 1 has words above columns of numbers, and may be data or a second header "
                    "line. Remove it, or empty those cells."
                )
            end = first + 1
            names = top[first]
            break
    _require_names(names, [row for row in top[end:] if row != names or width == 1])
    return names, end


def count_titles(top: list[Row], width: int) -> int:
    """Without a header to end them, only short lines of words are safely titles."""
    return next(n for n, row in enumerate(top) if len(row) > width / 2 or _has_value(row))


def without_repeated_header(rows: pd.DataFrame) -> pd.DataFrame:
    """Files that were joined end to end have their header again further down."""
    if rows.shape[1] < 2 or _has_value(list(rows.columns)):
        return rows
    repeats = rows
    for name in rows.columns:
        if not (same := repeats[name] == name).any():
            return rows
        repeats = repeats if same.all() else repeats[same]
    return rows.drop(index=repeats.index)


def ends_in_totals(rows: Frame) -> bool:
    """A spreadsheet's last line. "Total" can also be a value, in a full row that sums nothing."""
    last = rows.iloc[-1:].iloc[0].dropna()
    name, word = last.index[0], last.iloc[0]
    if not _TOTALS.fullmatch(word) or (rows[name] == word).sum() > 1:
        return False
    return len(last) <= rows.shape[1] / 2 or any(_ends_in_sum(rows[n]) for n in last.index[1:])


def _ends_in_sum(text: pd.Series) -> bool:
    values, _ = parse_numbers(text, decimal_mark([text], ".") or ".")
    # Cells are shown rounded, and summed unrounded.
    return bool(values[-1] and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-2))


def _first_header(top: list[Row], width: int) -> int:
    """The first row that is no title."""
    used = max(span(row) for row in top if len(row) == width)
    margin = min(len(row) - span(row[::-1]) for row in top if len(row) == width)
    filled = [n for n, row in enumerate(top) if sum(map(bool, row)) > (used - margin) / 2]
    if not (wide := [n for n in filled if len(top[n]) >= used]):
        raise _no_header()
    # A title such as "Site,Ulm" can fill most of a narrow table's row, or overrun it.
    exact = next((n for n in wide if span(top[n]) == used), wide[0])
    row, below = top[exact], top[exact + 1 :]
    if exact > wide[0] and all(row[margin:used]) and not _has_value(row) and not _are_units(row):
        numbers = _above_numbers(row, below)
        if numbers and len(set(row[margin:used])) == used - margin and not _is_like(row, below):
            return exact
    # Taken for a title, a header that lacks a name would hand its place to the first row of data.
    if wide[0] - 1 in filled and all(short := top[wide[0] - 1]) and _has_value(top[wide[0]]):
        raise DataError(
            f"Its header has {len(short)} names where its rows have {used} cells. Name every "
            "column, and quote cells that hold the delimiter."
        )
    return wide[0]


def _further_headers(rows: list[Row]) -> int:
    """How many of the rows under the first header may be headers too."""
    count = len([*takewhile(lambda row: not _has_value(row), rows[:_MOST_HEADER_ROWS])])
    while count and not all(_may_head(row, rows[count:]) for row in rows[:count]):
        count -= 1
    return count


def _may_head(row: Row, data: list[Row]) -> bool:
    """A rule of dashes, or words above columns of numbers and nothing like the cells below."""
    is_rule = not "".join(row).strip("-=")
    return len(row) > 1 and (
        is_rule or (not _is_like(row, data) and any(_above_numbers(row, data)))
    )


def _is_surely_header(row: Row, data: list[Row]) -> bool:
    """A row of data can have a word or two for numbers, beside a name of its own."""
    words = _above_numbers(row, data)
    only_those = len(words) == sum(_is_filled(cell.strip("-=")) for cell in row)
    return only_those or len(set(words)) > 2 or (len(words) > 1 and _are_units(words))


def _columns(row: Row, data: list[Row]) -> Iterator[tuple[str, Row]]:
    """Each cell of `row` that holds anything, with those under it that do."""
    for cell, *column in zip_longest(row, *data, fillvalue=""):
        if _is_filled(cell.strip("-=")):
            yield cell, [*filter(_is_filled, column)]


def _above_numbers(row: Row, data: list[Row]) -> Row:
    return [
        cell for cell, below in _columns(row, data) if below and all(map(_VALUE.fullmatch, below))
    ]


def _is_like(row: Row, data: list[Row]) -> bool:
    return any(_recurs(cell, below) for cell, below in _columns(row, data))


def _recurs(cell: str, below: Row) -> bool:
    """Digits apart, so that the id L1 is like L2."""
    shape = _DIGITS.sub("0", cell)
    return any(_DIGITS.sub("0", other) == shape for other in below)


def _has_value(row: Row) -> bool:
    return any(map(_VALUE.fullmatch, row))


def _are_units(cells: Row) -> bool:
    words = [*filter(_is_filled, cells)]
    return sum(map(bool, map(_UNIT.fullmatch, words))) > len(words) / 2


def _is_filled(cell: str) -> bool:
    return bool(cell) and cell.lower() not in MARKERS


def _names_better(lower: Row, upper: Row) -> bool:
    """The upper row counts, unless it only numbers or groups the columns that the lower names."""
    named = [*filter(_is_filled, (cell.strip("-=") for cell in lower))]
    if len(set(named)) < len(named) or _are_units(named):
        return False
    distinct = len(set(filter(None, upper)))
    if all(map(_STAND_IN.fullmatch, upper)):
        return len(named) >= distinct
    # One blank is the name that pandas and R give an index.
    return len(named) > distinct + (not upper[0])


def _require_names(names: Row, data: list[Row]) -> None:
    """Distinct numbers can be names (sensors, wavelengths); a row of data looks otherwise."""
    numbers = [name for name in names if NUMBER.fullmatch(name)]
    counts_up = bool(numbers) and numbers == [str(position) for position in range(len(numbers))]
    like_data = [
        name
        for name, below in _columns(names, data)
        if _VALUE.fullmatch(name) or _recurs(name, below)
    ]
    all_values = like_data and len(like_data) == len([*_columns(names, [])])
    # Refused later as repeated names, values would be quoted in the message.
    repeats = like_data and len(set(filter(None, names))) < sum(map(bool, names))
    if repeats or (all_values and not counts_up):
        raise _no_header()


def _no_header() -> DataError:
    return DataError(
        "Its first line holds values, not column names. Add a header line, or say --no-header "
        "(header=False in Python)."
    )
