"""Writes drafted settings as a file that explains itself."""

import json
import re
import textwrap
from collections.abc import Iterable

from rarecast.workspace.settings import TableSettings
from rarecast.workspace.sources import SideSettings, Source

_PLAIN = re.compile(r"(?!(?i:true|false|null|yes|no|on|off|y|n)$)[A-Za-z_][A-Za-z0-9_]*")
# Written where they are set, and otherwise shown as an example.
_OPTIONAL = {
    "delivery": ("snapshot", "each file is the whole table"),
    "label_delay": ("60d", "younger rows are scored, but not yet learned from"),
    "unlabelled": ("negative", "only events are ever reported"),
}


def table_file(settings: TableSettings, heading: str, reasons: dict[str, str]) -> str:
    ids = _names(settings.id) if len(settings.id) > 1 else _value(next(iter(settings.id), None))
    roles = [
        f"id: {ids}  # a later row with the same id corrects it, or gives its label",
        f"entity: {_value(settings.entity)}  # its rows stay on one side of every split",
        f"time: {_value(settings.time)}  # models are tested on the latest rows",
    ]
    roles += [
        f"{key}: {_names(names)}  # {comment}"
        for key, comment in {
            "placeholders": "values that stand for an unknown entity",
            "calendar": "parts of the time to learn from",
            "ages": "dates whose distance from the time is learned from",
        }.items()
        if (names := getattr(settings, key))
    ]
    optional = [
        f"# {key}: {example}  # {comment}"
        if getattr(settings, key) == TableSettings.model_fields[key].default
        else f"{key}: {_value(getattr(settings, key))}"
        for key, (example, comment) in _OPTIONAL.items()
    ]
    lines = "\n".join
    return f"""\
# {heading}
format: {settings.format}

label: {_value(settings.label)}  # a row whose label is empty gets scored
positive: {_value(settings.positive)}  # the event
negative: {_names(settings.negative)}
{lines(optional)}

{lines(roles)}
# Never learned from. Add any column that is not yet known when a row is scored.
drop:{_dropped(settings.drop, reasons)}

# The threshold has the best F1, unless one of these is set.
# costs: {{false_alarm: 10, miss: 500}}
# review_budget: 200/day
# min_recall: 0.8
# approval: true  # a winner waits for `rarecast promote`, or for a person in Airflow
# schedule: "0 2 * * *"  # of retraining under Airflow
# watch: "0 * * * *"  # of taking in, testing and scoring new files

model:
  preset: {settings.model.preset}  # or best, slim, paper
  augmentation: {settings.model.augmentation}  # or none, or a method such as copula
  rules: []  # that synthetic events keep, such as "systolic > diastolic"
  device: {settings.model.device}  # or cpu, cuda
  seed: {settings.model.seed}

{_spelling(settings)}"""


def side_file(settings: SideSettings, heading: str) -> str:
    return f"""\
# {heading}
format: {settings.format}

key_columns: {_names(settings.key_columns)}  # that no file may lack
drop: {_names(settings.drop)}  # never joined

{_spelling(settings)}"""


def _spelling(settings: Source) -> str:
    lines = []
    if file := settings.file.model_dump(exclude_defaults=True):
        lines.append(f"file: {_flow((f'{k}: {_value(v)}' for k, v in file.items()), '{}')}")
    if settings.timezone:
        lines.append(f"timezone: {_value(settings.timezone)}  # of times that have no offset")
    dates = [f"{_scalar(name)}: {order}" for name, order in settings.columns.date.items()]
    return "".join(f"{line}\n" for line in lines) + (
        f"""\
decimal: {_scalar(settings.decimal)}  # for a file that does not show its own
missing: []  # your own markers; number columns already know NA, null, ? and the like
columns:
  category: {_names(settings.columns.category)}
  date: {_flow(dates, "{}")}
  number: {_names(settings.columns.number)}
"""
    )


def _dropped(names: list[str], reasons: dict[str, str]) -> str:
    """A line for each, so that deleting the line restores the column."""
    if not reasons:
        return f" {_names(names)}"
    # A reason may quote a column's name, which repr has kept to one line.
    notes = [f"  # {reasons[name]}" if name in reasons else "" for name in names]
    return "".join(f"\n  - {_scalar(name)}{note}" for name, note in zip(names, notes, strict=True))


def _value(value: object) -> str:
    return _scalar(value) if isinstance(value, str) else json.dumps(value)


def _names(names: Iterable[str]) -> str:
    return _flow(map(_scalar, names))


def _scalar(text: str) -> str:
    """Quoted and escaped, so that a column's name cannot become anything but text."""
    if _PLAIN.fullmatch(text):
        return text
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in quoted)


def _flow(items: Iterable[str], brackets: str = "[]") -> str:
    # Spaces inside an item are hidden from the wrapper, which may break only between items.
    line = ", ".join(item.replace(" ", "\0") for item in items)
    lines = textwrap.wrap(line, 92, break_long_words=False, break_on_hyphens=False)
    body = line if len(lines) < 2 else "".join(f"\n    {part}" for part in lines)
    return brackets[0] + body.replace("\0", " ") + brackets[1]
