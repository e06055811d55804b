"""When a table's jobs run, and who hears of them. Changing these retrains nothing.

Airflow reads them each time it parses the DAGs, so this imports nothing heavy.
"""

from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field

from rarecast.workspace.sections import Names, Section, Text, Zone, span_length
from rarecast.workspace.yaml_files import read_yaml

NIGHTLY = "0 2 * * *"
OFF = "off"
_LONGEST = "3650d"


def duration(span: str) -> timedelta:
    return timedelta(microseconds=span_length(span, of_dates=True))


def _checked_cron(cron: str) -> str:
    from croniter import croniter

    if cron != OFF and not (len(cron.split()) in (1, 5) and croniter.is_valid(cron, strict=True)):
        raise ValueError(
            f'{cron!r} is no schedule. Write five cron fields, as "{NIGHTLY}", or off.'
        )
    return cron


def _checked_duration(span: str) -> str:
    if span.replace(".", "").isdigit():
        raise ValueError(f"{span!r} needs a unit, as in {span}h or {span}d.")
    if span_length(span, of_dates=True) > span_length(_LONGEST, of_dates=True):
        raise ValueError(f"{span!r} is too long. Write at most {_LONGEST}.")
    return span


_OrOff = BeforeValidator(lambda value: OFF if value is False else value)
Cron = Annotated[Text, _OrOff, AfterValidator(_checked_cron)]
Duration = Annotated[Text, AfterValidator(_checked_duration)]
Silence = Annotated[
    Text, _OrOff, AfterValidator(lambda v: v if v in ("auto", OFF) else _checked_duration(v))
]


class Routine(Section):
    schedule: Cron | None = None  # by default, the one in dags/nightly.py
    watch: Cron = "0 * * * *"
    schedule_timezone: Zone | None = None
    retries: int = Field(default=2, ge=0)
    retry_delay: Duration | None = None
    time_limit: Duration = "6h"
    cooldown: Duration = "6h"
    silence: Silence = "auto"
    notify: Names | None = None
    gc: bool = False

    @classmethod
    def within(cls, content: dict[str, Any], source: str = "") -> Self:
        """From a table's file, whatever mistakes its other settings hold."""
        own = {name: content.get(name) for name in cls.model_fields}
        own["schedule_timezone"] = own["schedule_timezone"] or content.get("timezone")
        return cls.checked(own, source)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.within(read_yaml(path), f"pipelines/{path.name}: ")
