"""Writes drafted settings as a file that explains itself."""

import json
import re
import textwrap
from collections.abc import Iterable

from rarecast.workspace.settings import TableSettings

_PLAIN = re.compile(r"(?!(?i:true|false|null|yes|no|on|off|y|n)$)[A-Za-z_][A-Za-z0-9_]*")


def table_file(settings: TableSettings, heading: str) -> str:
    def role(key: str, name: str | None, comment: str) -> str:
        return f"{key}: {_scalar(name) if name else 'null'}  # {comment}"

    dates = [f"{_scalar(name)}: {order}" for name, order in settings.columns.date.items()]
    return f"""\
# {heading}
format: {settings.format}

{role("label", settings.label, "a row whose label is empty gets scored")}
{role("positive", settings.positive, "the event")}
negative: {_flow(map(_scalar, settings.negative))}

{role("id", settings.id, "a later row with the same id corrects it, or gives its label")}
{role("entity", settings.entity, "its rows stay on one side of every split")}
{role("time", settings.time, "models are tested on the latest rows")}
# Never learned from. Add any column that is not yet known when a row is scored.
drop: {_flow(map(_scalar, settings.drop))}

model:
  preset: {settings.model.preset}  # or best, slim, paper
  augmentation: {settings.model.augmentation}  # or none, or a method such as copula
  rules: []  # that synthetic events keep, such as "systolic > diastolic"
  device: {settings.model.device}  # or cpu, cuda
  seed: {settings.model.seed}

decimal: {_scalar(settings.decimal)}  # for a file that does not show its own
missing: []  # your own markers; number columns already know NA, null, ? and the like
columns:
  category: {_flow(map(_scalar, settings.columns.category))}
  date: {_flow(dates, "{}")}
  number: {_flow(map(_scalar, settings.columns.number))}
"""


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
