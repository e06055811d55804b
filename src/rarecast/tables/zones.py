"""Clock times in any zone, to UTC."""

import re
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from rarecast.tables.zone_names import zone_names

# CST, IST and BST are left out, for each names several zones.
_HOURS_AHEAD = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2}
_HOURS_AHEAD |= {"EET": 2, "EEST": 3, "JST": 9, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7}
_HOURS_AHEAD |= {"MDT": -6, "PST": -8, "PDT": -7}
_PLAIN = r"[\d./-]+(?:[ T][\d:.]+)?"
_TIME = r"\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?|\dT\d{2,6}|\d ?[AaPp][Mm]"
_CLOCK = rf"^(.*?(?:{_TIME}))"
_OFFSET = r"(?:UTC|GMT)? ?[-+]\d{1,2}(?::?\d\d)?"
_OFFSET_PARTS = re.compile(r"[A-Z ]*([-+])(\d\d?):?(\d\d)?(?!\d)")
_NAME = r"[Zz]|[A-Z]{3,5}|[A-Z][a-z]+(?:/[A-Za-z_-]+)+"
_ZONED = rf"{_CLOCK} ?((?:{_OFFSET})(?: ?[\[(]?(?:{_NAME})[\])]?)?|{_NAME})$"
# A date parser would apply such a zone by rules of its own: to dateutil, GMT+2 is behind UTC.
_OTHERWISE_ZONED = rf"(?:{_TIME}).*[-+]\d|\d{{4}}.* [-+]\d|[\d ](?:[Zz]|UTC|GMT)\b"
_EARLIEST, _LATEST = np.datetime64("0001-01-01", "us"), np.datetime64("9999-12-31T23:59:59.999999")
# Zone rules overflow at the calendar's ends, so dates beyond these borrow their offset.
_RULES_FROM, _RULES_UNTIL = pd.Timestamp("1700-01-01"), pd.Timestamp("9999-12-01")


def split_zone(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Each time without its offset or zone, and those of the cells that have one."""
    if (text.str.fullmatch(_PLAIN) | text.isna()).all():
        return text, text[:0]
    zoned = text[text.str.match(_ZONED)]
    clocks = text.copy()
    clocks[zoned.index] = zoned.str.replace(_ZONED, r"\1", regex=True)
    clocks = clocks.mask(clocks.str.contains(_OTHERWISE_ZONED))
    return clocks, zoned.str.replace(_ZONED, r"\2", regex=True)


def from_written_zones(clocks: pd.Series, zones: pd.Series) -> pd.Series:
    """UTC for each clock time in the zone beside it; missing where that zone is not known."""
    parts = []
    for zone, times in clocks.groupby(zones):
        if (offset := _offset(zone)) is not None:
            parts.append((times - offset).clip(_EARLIEST, _LATEST))
        elif "/" in zone and zone in zone_names():
            parts.append(from_local(times, ZoneInfo(zone)))
    return pd.concat([clocks[:0], *parts]).reindex(clocks.index).dt.as_unit("us")


def from_local(clocks: pd.Series, zone: ZoneInfo) -> pd.Series:
    """UTC for times on a local clock, given in the order of their rows."""
    known = clocks.notna().to_numpy()
    local = clocks.to_numpy(dtype="datetime64[us]")[known]
    codes, distinct = pd.factorize(local)
    inside = pd.DatetimeIndex(distinct).to_series().clip(_RULES_FROM, _RULES_UNTIL).dt.as_unit("us")
    one, other = (
        (
            inside.dt.tz_localize(zone, np.full(len(inside), summer), "shift_forward")
            .dt.tz_convert(None)
            .to_numpy()
            + (distinct - inside.to_numpy())
        )[codes]
        for summer in (True, False)
    )
    first, second = np.minimum(one, other), np.maximum(one, other)
    utc = np.full(len(clocks), np.datetime64("NaT", "us"))
    utc[known] = np.where(_second_time_round(local, second - first), second, first)
    return pd.Series(utc, index=clocks.index).clip(_EARLIEST, _LATEST)


def _offset(zone: str) -> np.timedelta64 | None:
    if written := _OFFSET_PARTS.match(zone):
        sign, hours, minutes = written.groups("0")
        ahead = int(f"{sign}1") * (60 * int(hours) + int(minutes))
        return np.timedelta64(ahead, "m") if int(hours) < 24 and int(minutes) < 60 else None
    hours_ahead = _HOURS_AHEAD.get(zone.upper())
    return None if hours_ahead is None else np.timedelta64(hours_ahead, "h")


def _second_time_round(local: np.ndarray, repeat: np.ndarray) -> np.ndarray:
    """Which rows their order places in the second pass of an hour that the clock repeats."""
    second = np.zeros(len(local), dtype=bool)
    edges = np.flatnonzero(np.diff(repeat.astype(bool), prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2):
        run, before, after = local[start:stop], local[:start][-1:], local[stop:][:1]
        if (before < run[0]).all() and (after > run[-1]).all():
            second[start:stop] = _after_turn(run, np.concatenate([before, after]), repeat[start])
        if not second[start:stop].any() and (before > run[0]).all() and (after < run[-1]).all():
            turned = _after_turn(run[::-1], np.concatenate([before, after]), repeat[start])
            second[start:stop] = turned[::-1]
    return second


def _after_turn(run: np.ndarray, around: np.ndarray, repeat: np.timedelta64) -> np.ndarray:
    """For rows in ascending order, which come after the clock was turned back."""
    places = np.arange(len(run))
    steps_back = np.flatnonzero(run[1:] < run[:-1])
    if len(steps_back) == 1 and np.ptp(run) < repeat:
        return places > steps_back[0]
    # Hourly readings never step back: they show the same time twice.
    hourly = len(around) and (abs(around - run[0]) == repeat).all() and not np.ptp(run)
    return places >= (len(run) // 2 if hourly and len(run) % 2 == 0 else len(run))
