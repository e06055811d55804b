"""What every part of a settings file has in common: known keys only, and plain messages."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from rarecast.errors import SettingsError, suggestion
from rarecast.tables.zone_names import find_zone
from rarecast.workspace.yaml_files import read_yaml

_SPAN = re.compile(r"(\d+(?:\.\d+)?) ?([a-z]*)")
_SECONDS = {
    unit: seconds
    for seconds, units in {
        1: "s sec second seconds",
        60: "min minute minutes",
        3600: "h hour hours",
        86_400: "d day days",
        604_800: "w week weeks",
    }.items()
    for unit in units.split()
}


def span_length(span: str, of_dates: bool) -> float:
    """In microseconds where time is a date, and otherwise in the time column's own units."""
    amount, unit = _split(span)
    if of_dates and not unit:
        raise ValueError(f"Time is a date, so {span!r} needs a unit, as in {span}d or {span}h.")
    if unit and not of_dates:
        raise ValueError(f"Time is a number, so write {span!r} as a number in the same units.")
    return amount * _SECONDS[unit] * 1e6 if unit else amount


def _split(span: str) -> tuple[float, str]:
    found = _SPAN.fullmatch(span.lower())
    if not found or not float(found[1]) or (found[2] and found[2] not in _SECONDS):
        raise ValueError(f"{span!r} is no length of time. Write it as 90s, 30min, 12h, 7d or 2w.")
    return float(found[1]), found[2]


def _checked_span(span: str) -> str:
    _split(span)
    return span.replace(" ", "")


# YAML reads 1 and true as a number and a flag; as names and labels they are text.
Text = Annotated[str, BeforeValidator(lambda v: str(v) if isinstance(v, int | float) else v)]
Names = Annotated[list[Text], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])]
Span = Annotated[Text, AfterValidator(_checked_span)]
Zone = Annotated[str, AfterValidator(lambda name: find_zone(name).key)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(
                    f"Unknown setting {key!r}. {suggestion(str(key), cls.model_fields)}"
                )
        # A key with nothing after it is as good as absent.
        return {key: value for key, value in given.items() if value is not None}

    @classmethod
    def checked(cls, content: dict[str, Any], source: str = "") -> Self:
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            faults = " ".join(map(_sentence, error.errors()))
            raise SettingsError(f"{source}{faults}") from None

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.checked(read_yaml(path), f"pipelines/{path.name}: ")


def _sentence(fault: ErrorDetails) -> str:
    where = ".".join(map(str, fault["loc"]))
    if fault["type"] == "value_error":
        return f"{f'Under {where}: ' if where else ''}{fault['ctx']['error']}"
    if fault["type"] == "missing":
        return f"{where} is not set. Set it, as docs/tables.md describes."
    return f"{where} is {fault['input']!r:.60}. {fault['msg']}."
