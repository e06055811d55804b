"""Each column's kind: inferred from a first file, then imposed on later ones."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self, get_args
from unicodedata import normalize

import numpy as np
import pandas as pd
from pandas.api import types

from rarecast.errors import DataError, QuestionError, SettingsError, listing
from rarecast.tables.codec import Kind, as_dates, as_seconds, as_text, is_duration, kind_of
from rarecast.tables.dates import (
    DateOrder,
    looks_like_date,
    may_start_with_year,
    orders_possible,
    parse_dates,
)
from rarecast.tables.markers import is_marker
from rarecast.tables.numbers import Decimal, decimal_mark, parse_numbers
from rarecast.tables.spilling import Frame, frame_like
from rarecast.tables.zone_names import find_zone
from rarecast.tables.zones import from_local

# Up to this share of a column's cells may be unreadable, and count as missing.
MOST_UNREADABLE = 0.05
# With fewer distinct values, a stray word ("3+") is a level of its own, not a slip.
_FEWEST_MEASUREMENTS = 20
# Zeros in front, or more digits than a float keeps: a code, however much it looks like a number.
_CODE = r"0\d+|\d{16,}"
_ORDERS_ASKED = ("day-first", "month-first")
# In `attrs`, for cells of a format in which 1.234 is never a thousand, whatever the table's mark.
POINTS_ARE_DECIMAL = "points_are_decimal"


def name_key(name: str) -> str:
    return normalize("NFC", " ".join(name.split())).casefold()


def find_column(name: str, names: Iterable[str]) -> str | None:
    """The column that `name` means, whatever its letter case and spacing."""
    names = list(names)
    return name if name in names else {name_key(n): n for n in names}.get(name_key(name))


@dataclass(frozen=True)
class Typed:
    frame: Frame  # the schema's columns that the file has, under the schema's names
    unreadable: dict[str, np.ndarray]  # for a column, the row numbers of cells now missing
    extra: list[str]
    zoned: frozenset[str] = frozenset()  # the date columns whose cells had offsets

    def describe_unreadable(self, name: str) -> str:
        rows = self.unreadable[name]
        wanted = "dates" if kind_of(self.frame[name]) == "date" else "numbers"
        return (
            f"Column {name!r} should hold {wanted}, and {len(rows):,} of its {len(self.frame):,} "
            f"cells do not (rows {listing(rows)})."
        )


@dataclass(frozen=True)
class Schema:
    kinds: dict[str, Kind]
    date_orders: dict[str, DateOrder] = field(default_factory=dict)
    decimal: Decimal = "."
    missing: tuple[str, ...] = ()  # markers in any column; number columns know the usual ones
    timezone: str | None = None  # of times that have no offset

    @classmethod
    def infer(
        cls,
        cells: Frame,
        *,
        text: Collection[str] = (),
        date_order: DateOrder | None = None,
        decimal: Decimal | None = None,
        timezone: str | None = None,
    ) -> Self:
        """`text` names columns that stay text whatever they hold."""
        if date_order not in (None, *get_args(DateOrder)):
            raise SettingsError(f"date_order must be one of {listing(get_args(DateOrder))}.")
        if decimal not in (None, *get_args(Decimal)):
            raise SettingsError(f"decimal must be one of {listing(get_args(Decimal))}.")
        if timezone:
            wanted = "--timezone (timezone= in Python) must name a zone such as Europe/Berlin. "
            find_zone(timezone, wanted)
        kinds: dict[str, Kind] = {}
        written: dict[str, None] = {}
        for name, values in cells.items():
            kinds[name] = "category" if name in text else kind_of(values)
            if name not in text and _is_text(values):
                written[name] = None
        decimal = decimal or decimal_mark((cells[name] for name in written), None)
        if decimal is None:
            raise QuestionError(
                "It has numbers such as 1,234, whose comma may mark decimals or thousands. Say "
                "which mark is the decimal one: --decimal , or --decimal . (decimal= in Python).",
                "decimal",
                [".", ","],
            )
        kinds |= {name: _written_kind(cells[name], decimal) for name in written}
        dates = {n: cells[n] if n in written else None for n, k in kinds.items() if k == "date"}
        return cls(kinds, _date_orders(dates, date_order), decimal, timezone=timezone)

    def respelt(self, newer: "Schema", names: Iterable[str]) -> "Schema":
        """These columns with the kinds that they have here, spelt as `newer` says."""
        kinds = {name: self.kinds[name] for name in names}
        return replace(newer, kinds=kinds, date_orders=self.date_orders | newer.date_orders)

    def impose(self, cells: Frame) -> Typed:
        by_key = {name_key(name): name for name in cells.columns}
        sources = {
            name: name if name in cells else by_key.get(name_key(name)) for name in self.kinds
        }
        found = {name: source for name, source in sources.items() if source is not None}
        numbers = (self._blanked(cells[s]) for n, s in found.items() if self.kinds[n] == "number")
        usual = None if cells.attrs.get(POINTS_ARE_DECIMAL) else self.decimal
        decimal = decimal_mark(filter(_is_text, numbers), usual) or self.decimal
        unreadable, zoned = {}, set()

        def columns() -> Iterator[tuple[str, pd.Series | np.ndarray]]:
            for name, source in found.items():
                values = self._blanked(cells[source])
                if self.kinds[name] == "date":
                    dates, bad, has_zone = self._parse_dates(name, values)
                    parsed = self._in_utc(name, dates, has_zone)
                    if has_zone.any():
                        zoned.add(name)
                else:
                    parsed, bad = self._parse(name, values, decimal)
                if bad is not None and bad.any():
                    unreadable[name] = np.flatnonzero(bad) + 1
                yield name, parsed

        frame, used = frame_like(cells, columns()), set(sources.values())
        extra = [name for name in cells.columns if name not in used]
        return Typed(frame, unreadable, extra, frozenset(zoned))

    def _blanked(self, values: pd.Series) -> pd.Series:
        return values.mask(as_text(values).isin(self.missing)) if self.missing else values

    def _parse(
        self, name: str, values: pd.Series, decimal: Decimal
    ) -> tuple[pd.Series | np.ndarray, np.ndarray | None]:
        if self.kinds[name] == "category":
            return as_text(values), None
        if is_duration(values):
            return as_seconds(values), None
        if kind_of(values) == "number" and not _is_text(values):
            return values.astype("float64"), None
        return parse_numbers(as_text(values), decimal)

    def _parse_dates(
        self, name: str, values: pd.Series
    ) -> tuple[pd.Series, np.ndarray | None, np.ndarray]:
        if types.is_datetime64_any_dtype(values):
            return as_dates(values), None, values.notna().to_numpy() & (values.dt.tz is not None)
        text = as_text(values)
        return parse_dates(text, _order_in_file(name, text, self.date_orders[name]))

    def _in_utc(self, name: str, dates: pd.Series, has_zone: np.ndarray) -> pd.Series:
        if self.timezone:
            return dates.where(has_zone, from_local(dates.mask(has_zone), find_zone(self.timezone)))
        if has_zone.any() and (bare := np.flatnonzero(dates.notna() & ~has_zone)).size:
            raise DataError(
                f"Column {name!r} has times with an offset, and others without (rows "
                f"{listing(bare + 1)}). Say which zone those are in: --timezone Europe/Berlin, "
                "for one (timezone in the table's file, timezone= in Python)."
            )
        return dates


def _is_text(values: pd.Series) -> bool:
    return isinstance(values.dtype, pd.StringDtype)


def _written_kind(text: pd.Series, decimal: Decimal) -> Kind:
    _, not_numbers = parse_numbers(text, decimal)
    if not not_numbers.any():
        return "category" if text.str.fullmatch(_CODE).any() else "number"
    filled = text[text.notna() & ~is_marker(text)]
    slips = MOST_UNREADABLE * len(filled)
    if not_numbers.sum() <= slips and filled.nunique() >= _FEWEST_MEASUREMENTS:
        return "category" if text.str.fullmatch(_CODE).any() else "number"
    return "date" if (~looks_like_date(filled)).sum() <= slips else "category"


def _date_orders(
    dates: dict[str, pd.Series | None], given: DateOrder | None
) -> dict[str, DateOrder]:
    """A column that cannot tell its order takes the one given, or that of the file's others."""
    possible: dict[str, set[DateOrder]] = {
        name: {"year-first"} if text is None else orders_possible(text)
        for name, text in dates.items()
    }
    shown = {order for orders in possible.values() if len(orders) == 1 for order in orders}
    usual = {given} if given else shown - {"year-first"}
    settled = {}
    for name, orders in possible.items():
        if not orders:
            raise DataError(f"Column {name!r} mixes day-first and month-first dates. Use one.")
        text = dates[name]
        doubtful = orders == {"day-first"} and given != "day-first"
        if doubtful and text is not None and may_start_with_year(text):
            raise QuestionError(
                f"Dates in column {name!r} may start with a year of two digits. If so, write it "
                "with four; if not, say --date-order day-first (date_order= in Python).",
                "date_order",
                ["day-first"],
            )
        if len(orders) > 1 and len(orders := orders & usual) != 1:
            raise QuestionError(
                f"Dates in column {name!r} could be day-first or month-first. Say which: "
                "--date-order day-first or --date-order month-first (date_order= in Python).",
                "date_order",
                _ORDERS_ASKED,
            )
        (order,) = orders
        settled[name] = given if given and order == "year-first" else order
    return settled


def _order_in_file(name: str, text: pd.Series, fixed: DateOrder) -> DateOrder:
    possible = orders_possible(text)
    if fixed in possible or possible == {"year-first"}:
        return fixed
    if fixed == "year-first" and len(possible) == 1:
        return possible.pop()
    if fixed == "year-first" and possible:
        raise QuestionError(
            f"Dates in column {name!r} could be day-first or month-first. Write them year first, "
            "or give the column's order under columns.date in the table's file.",
            "date_order",
            _ORDERS_ASKED,
        )
    raise DataError(
        f"Column {name!r} is {fixed} in this table, and has dates in another order here. "
        "Export them as before, or year first."
    )
