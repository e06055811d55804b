"""Rules that synthetic rows must keep, such as `discharge >= admission`. Nothing is evaluated."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rarecast.errors import DataError, SettingsError, suggestion
from rarecast.tables.codec import Codec, Column

_COMPARISONS: dict[str, np.ufunc] = {
    "<=": np.less_equal, ">=": np.greater_equal, "==": np.equal, "!=": np.not_equal,
    "<": np.less, ">": np.greater,
}  # fmt: skip
_SIDE = r"\s*(`[^`]+`|[^<>=!`]+?)\s*"
_RULE = re.compile(f"{_SIDE}({'|'.join(_COMPARISONS)}){_SIDE}")


@dataclass(frozen=True)
class Rule:
    """A column of the codes against another, or against a constant."""

    text: str
    left: int
    comparison: str
    right: int | None
    constant: float = np.nan

    @property
    def columns(self) -> list[int]:
        return [self.left] if self.right is None else [self.left, self.right]

    def other_side(self, codes: np.ndarray) -> np.ndarray:
        if self.right is None:
            return np.full(len(codes), self.constant, dtype=codes.dtype)
        return codes[:, self.right]

    def holds(self, codes: np.ndarray) -> np.ndarray:
        """A missing value breaks no rule."""
        left, right = codes[:, self.left], self.other_side(codes)
        return _COMPARISONS[self.comparison](left, right) | np.isnan(left) | np.isnan(right)


def split_rule(text: str) -> tuple[str, str, str]:
    if not (found := _RULE.fullmatch(str(text))):
        raise SettingsError(
            f"The rule {text!r} should compare a column with a column or a constant, by one of "
            f"{' '.join(_COMPARISONS)}. Put a name that has such a sign in `backticks`."
        )
    return found[1].strip("`"), found[2], found[3].strip("`")


def read_rules(texts: Iterable[str] | str | None, codec: Codec) -> tuple[Rule, ...]:
    return tuple(
        _read(text, codec) for text in ([texts] if isinstance(texts, str) else texts or ())
    )


def _read(text: str, codec: Codec) -> Rule:
    left, comparison, right = split_rule(text)
    places = {column.name: place for place, column in enumerate(codec.columns)}

    def unknown(name: str) -> SettingsError:
        return SettingsError(
            f"The rule {text!r} names {name!r}, which is not among the features. "
            f"{suggestion(name, places)}"
        )

    if left not in places:
        raise unknown(left)
    kinds = {codec.columns[places[name]].kind for name in (left, right) if name in places}
    if kinds not in ({"number"}, {"date"}):
        raise SettingsError(f"The rule {text!r} must compare numbers, or else dates.")
    if right in places:
        return Rule(text, places[left], comparison, places[right])
    try:
        (constant,) = Column(left, kinds.pop()).encode(pd.Series([right]))
    except DataError:
        raise unknown(right) from None
    return Rule(text, places[left], comparison, None, float(constant))
