"""Arithmetic on a watermark, whether its column holds times, dates, numbers or text."""

import math
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

from rarecast.errors import SettingsError
from rarecast.workspace.sections import span_length

_READERS: dict[str, Any] = {
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "int": int,
    "float": float,
    "Decimal": Decimal,
    "str": str,
}
_LOOKBACK_TIME, _LOOKBACK_COUNT = "1h", "1000"


def present_like(like: Any) -> Any:
    """As the watermark's column would have it, if that holds times."""
    if isinstance(like, datetime):
        return datetime.now(UTC if like.tzinfo else None)
    if isinstance(like, date):
        return date.today()
    if isinstance(like, str):
        with suppress(ValueError):
            datetime.fromisoformat(like)
            # Text is compared by the day, so this follows all of today's times.
            return _spelt_like(like, date.today() + timedelta(days=1))
    return None


def _spelt_like(text: str, day: date) -> str:
    return str(day) if text[4:5] == "-" else str(day).replace("-", "")


def window_start(top: Any, lookback: str | None) -> Any:
    try:
        if isinstance(top, str):
            return _text_window_start(top, lookback)
        if isinstance(top, date):
            length = timedelta(microseconds=span_length(lookback or _LOOKBACK_TIME, of_dates=True))
            if not isinstance(top, datetime):
                return top - timedelta(days=math.ceil(length / timedelta(days=1)))
            # In a zone of their own, times are compared by the clock, which summer time turns back.
            return (top.astimezone(UTC) if top.tzinfo else top) - length
        return top - type(top)(span_length(lookback or _LOOKBACK_COUNT, of_dates=False))
    except (ValueError, TypeError) as error:
        raise SettingsError(f"lookback does not suit the watermark's column. {error}") from None


def _text_window_start(top: str, lookback: str | None) -> str:
    """SQLite keeps times as text, whose day is spelt alike in every ISO form."""
    try:
        moment = datetime.fromisoformat(top)
    except ValueError:
        return top
    return _spelt_like(top, window_start(moment.replace(tzinfo=None), lookback).date())


def read_mark(kind: str, text: str) -> Any:
    try:
        return _READERS[kind](text)
    except KeyError, ValueError, ArithmeticError:
        raise SettingsError(
            f"The watermark must be a time, a number or text, and start a {kind} like it."
        ) from None
