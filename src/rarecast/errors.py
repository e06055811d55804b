"""Mistakes that a user can mend, and the wording that their messages share.

A message names the cause and the remedy. It gives row numbers, never cell values.
"""

import errno
from collections.abc import Iterable
from difflib import get_close_matches


class RarecastError(ValueError):
    """The command line prints these without a traceback."""


class DataError(RarecastError):
    """A file or frame cannot be used as it is."""


class TooFewEventsError(DataError):
    """The rows are sound, but there is not yet enough to learn from."""


class CutShortError(DataError):
    """A file stops early, as it would while it is still being written."""


class QuestionError(DataError):
    """A file can be taken in several ways, and only its owner knows which is meant."""

    def __init__(self, message: str, option: str = "", choices: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.option, self.choices = option, list(choices)


class SettingsError(RarecastError):
    """A setting or argument is wrong; trying again will not help."""


class DamageError(DataError):
    """A file that rarecast stored is not as it was written."""


def explained(error: Exception) -> str:
    is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    remedy = ". Free some space, perhaps with `rarecast gc`, and run it again. Nothing is lost."
    return f"{error}{remedy * is_full}"


def safe_to_quote(error: Exception) -> str | None:
    """None for another library's message, which could hold a cell or a password."""
    return explained(error) if isinstance(error, RarecastError | OSError) else None


def listing(items: Iterable[object], limit: int = 5) -> str:
    """Join the first few items, and count the rest."""
    shown = [repr(item) if isinstance(item, str) else str(item) for item in items]
    rest = f" and {len(shown) - limit:,} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """A sentence that points from a misspelt name to the real ones."""
    names = list(known)
    if close := get_close_matches(wrong, names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from {listing(names, 12)}." if names else "There are none yet."
