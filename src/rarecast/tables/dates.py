"""Dates as people write them. Whether 01/02/2024 is in January is never guessed."""

from typing import Literal

import numpy as np
import pandas as pd

from rarecast.tables.codec import as_dates
from rarecast.tables.markers import is_marker
from rarecast.tables.zones import from_written_zones, split_zone

DateOrder = Literal["year-first", "day-first", "month-first"]
_YEAR_LAST = r"^(\d{1,2})[./-](\d{1,2})[./-](\d{4}|\d{2})((?:,? .*|T.*)?)$"
_YEAR_FIRST = r"^(\d{4})[./-](\d{1,2})[./-](\d{1,2})((?:,? .*|T.*)?)$"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}\.?"
_NAMED_MONTH = (
    rf"^(?:[A-Za-z]{{3,9}},? )?(?:\d{{1,2}}(?:st|nd|rd|th|\.)?[ /-]?{_MONTH},?[ /-]?"
    rf"|{_MONTH} \d{{1,2}}(?:st|nd|rd|th)?,? )(?:\d{{4}}|\d{{2}})(?:[ ,].*)?$"
)
# As in strptime, a two-digit year from here up is in the 1900s.
_CENTURY_PIVOT = 69


def looks_like_date(text: pd.Series) -> pd.Series:
    return text.str.match(_YEAR_LAST) | text.str.match(_YEAR_FIRST) | text.str.match(_NAMED_MONTH)


def orders_possible(text: pd.Series) -> set[DateOrder]:
    """Day-first, month-first, both if the cells cannot tell, or year-first if none needs to."""
    parts = _year_last_parts(text)
    if parts.empty:
        return {"year-first"}
    first, second = parts[0], parts[1]
    day_first, month_first = ((a > 12) & (b <= 12) for a, b in ((first, second), (second, first)))
    if day_first.any() != month_first.any():
        return {"day-first" if day_first.any() else "month-first"}
    return set() if day_first.any() else {"day-first", "month-first"}


def may_start_with_year(text: pd.Series) -> bool:
    """As in 24-02-01, 24-02-02: read day first, these would fall on the 24th, year after year."""
    parts = _year_last_parts(text)
    fits = (parts[0] > 12) & (parts[1] <= 12) & parts[2].between(1, 31)
    return bool(fits.all() and parts[0].nunique() < parts[2].nunique())


def _year_last_parts(text: pd.Series) -> pd.DataFrame:
    """The three numbers of each distinct day."""
    days = text[text.str.match(_YEAR_LAST)].str.replace(_YEAR_LAST, r"\1/\2/\3", regex=True)
    return days.drop_duplicates().str.extract(_YEAR_LAST)[[0, 1, 2]].astype(int)


def parse_dates(text: pd.Series, order: DateOrder) -> tuple[pd.Series, np.ndarray, np.ndarray]:
    """The dates, which cells are neither a date nor missing, and which had a zone and are UTC."""
    codes, distinct = pd.factorize(text)
    spelt = pd.Series(distinct, dtype="str")
    spelt, zones = split_zone(spelt.where(looks_like_date(spelt)))
    parts = spelt[spelt.str.match(_YEAR_LAST)].str.extract(_YEAR_LAST)
    if len(parts):
        day, month = (parts[0], parts[1]) if order == "day-first" else (parts[1], parts[0])
        century = np.where(parts[2].astype(int) < _CENTURY_PIVOT, "20", "19")
        year = parts[2].where(parts[2].str.len() > 2, century + parts[2])
        spelt[parts.index] = year + "-" + month + "-" + day + parts[3]

    dates = as_dates(spelt)
    # Month names and 12-hour clocks need the slow parser. It would swap a month of 13 with its
    # day, so it is shown only dates that are sound without their clock.
    rest = spelt[dates.isna()].dropna()
    rest = rest[
        rest.str.match(_NAMED_MONTH) | as_dates(rest.str.extract(r"^([\d./-]+)")[0]).notna()
    ]
    dates[rest.index] = as_dates(pd.to_datetime(rest, format="mixed", utc=True, errors="coerce"))
    values = pd.Series(dates.array.take(codes, allow_fill=True), index=text.index)
    zoned = np.isin(codes, zones.index)
    if zoned.any():
        written = pd.Series(zones.array.take(zones.index.get_indexer(codes[zoned])))
        clocks = values[zoned].reset_index(drop=True)
        values[zoned] = from_written_zones(clocks, written).to_numpy()
    missing = values.isna().to_numpy()
    unreadable = missing & text.notna().to_numpy()
    unreadable[unreadable] = ~is_marker(text[unreadable])
    return values, unreadable, zoned & ~missing
