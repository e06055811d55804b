"""From a first file to settings that are safe as written."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rarecast.errors import DataError, SettingsError, suggestion
from rarecast.tables.cells import require_rows
from rarecast.tables.codec import as_text
from rarecast.tables.dates import DateOrder, looks_like_date
from rarecast.tables.labels import read_events
from rarecast.tables.numbers import Decimal
from rarecast.tables.schema import Schema, find_column
from rarecast.tables.spilling import Frame
from rarecast.validation.classes import label_classes, label_notes
from rarecast.validation.roles import (
    NO_TIME,
    has_entity_name,
    likely_entity,
    likely_placeholders,
    likely_time,
    reason_to_drop,
)
from rarecast.validation.screening import screen_columns
from rarecast.workspace.settings import TableSettings
from rarecast.workspace.sources import SideSettings


@dataclass(frozen=True)
class Wishes:
    """What the user said about the file."""

    label: str = ""
    positive: str | None = None
    id: str | Sequence[str] | None = None
    entity: str | None = None
    time: str | None = None
    drop: Sequence[str] | None = None
    date_order: DateOrder | None = None
    decimal: Decimal | None = None
    timezone: str | None = None
    sheet: str | None = None
    member: str | None = None
    header: bool = True
    labels: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # that need no drafting

    def ids(self, cells: Frame) -> list[str]:
        """`--id a --id b` and `--id a,b` are the same."""
        given = [self.id] if isinstance(self.id, str) else self.id or []
        parts = ([n] if find_column(n, cells.columns) else n.split(",") for n in given)
        return [named_column("id", name, cells) for names in parts for name in names]


@dataclass(frozen=True)
class Draft:
    settings: TableSettings
    notes: list[str]  # what was decided for the user
    reasons: dict[str, str]  # for each column that was left out


def named_column(option: str, name: str, cells: Frame) -> str:
    """In a file with no header, a column also goes by its number."""
    found = find_column(name, cells.columns) or find_column(f"column_{name}", cells.columns)
    if found is None:
        raise SettingsError(
            f"--{option} {name!r} is not a column. {suggestion(name, cells.columns)}"
        )
    return found


def draft_settings(cells: Frame, wishes: Wishes, with_label: Sequence[str] = ()) -> Draft:
    """`with_label` names the columns that came in a second file."""
    require_rows(len(cells))
    label, ids = named_column("label", wishes.label, cells), wishes.ids(cells)
    entity = wishes.entity and named_column("entity", wishes.entity, cells)
    timeless = wishes.time == NO_TIME and NO_TIME not in cells
    time = None if timeless else wishes.time and named_column("time", wishes.time, cells)
    drop = [named_column("drop", name, cells) for name in wishes.drop or ()]
    if label in [*ids, entity, time, *drop]:
        raise SettingsError(f"{label!r} is the label, and cannot be anything else as well.")
    labels, events_only = as_text(cells[label]), wishes.settings.get("unlabelled") == "negative"
    positive, negative = label_classes(label, labels, wishes.positive, events_only)
    events = read_events(labels, positive, negative)[0].to_numpy(dtype=float, na_value=np.nan)
    notes = label_notes(label, labels, [positive, *negative])

    others = cells.drop(columns=label)
    schema = _schema(others, {*ids, entity} - {time}, set(drop) - {time}, wishes, len(ids) > 1)
    frame = schema.impose(others).frame
    # A patient's id that is dropped is no feature, but its rows would still leak across a split.
    named = [name for name in (time, *(ids if len(ids) == 1 else ())) if name]
    if not entity and (entity := likely_entity(frame.drop(columns=named))):
        notes.append(
            f"{entity!r} repeats, so it is the entity: its rows stay on one side of a split."
        )
    owners = as_text(others[entity]) if entity else None
    if not (time or timeless) and (time := likely_time(frame.drop(columns=drop), owners)):
        notes.append(f"{time!r} is the time: models are tested on the latest rows.")
    if placeholders := likely_placeholders(owners) if owners is not None else []:
        notes.append(f"{entity!r} has a stand-in for unknown, which is listed under placeholders.")

    free = [name for name in frame if name not in [*ids, entity, time, *drop]]
    reasons = {name: "it came with the label" for name in free if name in with_label}
    notes += [f"Left out {name!r}: {reason}." for name, reason in reasons.items()]
    screened = screen_columns(
        frame[[name for name in free if name not in reasons]],
        np.nan_to_num(events) if events_only else events,
        frame[time] if time else None,
    )
    reasons |= screened.left_out
    notes += screened.notes
    if not entity and (entity := next(filter(has_entity_name, reasons), None)):
        notes.append(f"{entity!r} is also the entity, in case later files repeat it.")

    content: dict[str, Any] = {"label": label, "positive": positive, "negative": negative}
    content |= {"id": ids, "entity": entity, "time": time, "placeholders": placeholders}
    if time in schema.date_orders:
        used = [name for name in schema.date_orders if name in free and name not in reasons]
        content["calendar"] = [
            part for part in _calendar(frame[time]) if {part, f"{time}_{part}"}.isdisjoint(frame)
        ]
        content["ages"] = [name for name in used if f"{name}_age_days" not in frame]
    content |= _spelling(schema) | wishes.settings | {"drop": [*drop, *reasons]}
    return Draft(TableSettings.checked(content), notes, reasons)


def draft_side(
    cells: pd.DataFrame, wishes: Wishes, by: list[str], times: list[str]
) -> SideSettings:
    require_rows(len(cells))
    if absent := [name for name in (*by, *times) if not find_column(name, cells.columns)]:
        raise DataError(f"It lacks {absent[0]!r}. {suggestion(absent[0], cells.columns)}")
    # The joins' spelling of these names is the one that they will look for.
    cells = cells.rename(columns={find_column(name, cells.columns): name for name in (*by, *times)})
    drop = [named_column("drop", name, cells) for name in wishes.drop or ()]
    schema = _schema(cells, set(by), set(drop), wishes, True)
    drop += [
        name
        for name, kind in schema.kinds.items()
        if kind == "category"
        and name not in (*by, *drop)
        and reason_to_drop(name, as_text(cells[name]))
    ]
    content = _spelling(schema) | wishes.settings | {"key_columns": [*by, *times], "drop": drop}
    return SideSettings.checked(content)


def _schema(
    cells: Frame, keys: set[Any], dropped: set[str], wishes: Wishes, dated_keys: bool
) -> Schema:
    """Keys are text or, with `dated_keys`, dates. A dropped column raises no question."""

    def infer(text: set[str]) -> Schema:
        return Schema.infer(
            cells,
            text=text,
            date_order=wishes.date_order,
            decimal=wishes.decimal,
            timezone=wishes.timezone,
        )

    if dated_keys:
        keys = {key for key in keys if key and not _holds_dates(cells[key])}
    # A dropped column keeps its kind, for the day it is restored, unless that needs a question.
    try:
        return infer(keys)
    except DataError:
        return infer(keys | dropped)


def _holds_dates(values: pd.Series) -> bool:
    return values.dtype.kind == "M" or looks_like_date(as_text(values).dropna()).mean() > 0.95


def _spelling(schema: Schema) -> dict[str, Any]:
    columns: dict[str, Any] = {
        kind: [name for name in schema.kinds if schema.kinds[name] == kind]
        for kind in ("number", "category")
    }
    columns["date"] = schema.date_orders
    return {"decimal": schema.decimal, "timezone": schema.timezone, "columns": columns}


def _calendar(time: pd.Series) -> list[str]:
    """A part of the time is worth learning once the rows have been round it a few times."""
    days = (time.quantile(0.99) - time.quantile(0.01)).days
    cycles = {"hour": 3 * (time.dt.hour.nunique() > 2) or np.inf, "weekday": 21, "month": 2 * 365}
    return [part for part, needed in cycles.items() if days >= needed]
