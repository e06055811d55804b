"""From a first file to settings that are safe as written."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rarecast.errors import (
    DataError,
    SettingsError,
    TooFewEventsError,
    counted,
    listing,
    suggestion,
)
from rarecast.tables.codec import Kind, as_text
from rarecast.tables.dates import DateOrder
from rarecast.tables.labels import label_key, read_events
from rarecast.tables.markers import is_marker
from rarecast.tables.numbers import Decimal
from rarecast.tables.schema import Schema, find_column
from rarecast.workspace.settings import TableSettings

_MOST_CLASSES = 20
_MANY_VALUES = 30
_ID_NAME = re.compile(r"(^|[\W_])(id|uid|udi|uuid|guid|mrn|nbr|index)$|^unnamed", re.I)
_CAMEL_ID = re.compile(r"[a-z]I[dD]$")
_ENTITY_NAME = re.compile(
    r"(patient|subject|person|customer|client|member|user|card|account|machine)"
    r"[\W_]?(id|no|nbr|number)?",
    re.I,
)
_TIME_NAME = re.compile(r"time|date|(^|[\W_])(day|step|ts|epoch)$", re.I)


@dataclass(frozen=True)
class Wishes:
    """What the user said about the file."""

    label: str
    positive: str | None = None
    id: str | None = None
    entity: str | None = None
    time: str | None = None
    drop: Sequence[str] = ()
    date_order: DateOrder | None = None
    decimal: Decimal | None = None


@dataclass(frozen=True)
class Draft:
    settings: TableSettings
    notes: list[str]  # what was decided for the user


def draft_settings(cells: pd.DataFrame, wishes: Wishes) -> Draft:
    if cells.empty:
        raise DataError("It has a header and no rows. Export it again.")

    def column(option: str, name: str) -> str:
        if found := find_column(name, cells.columns):
            return found
        raise SettingsError(
            f"--{option} {name!r} is not a column. {suggestion(name, cells.columns)}"
        )

    label = column("label", wishes.label)
    given = {"id": wishes.id, "entity": wishes.entity, "time": wishes.time}
    roles = {role: column(role, name) for role, name in given.items() if name is not None}
    drop = [column("drop", name) for name in wishes.drop]
    if label in [*roles.values(), *drop]:
        raise SettingsError(f"{label!r} is the label, and cannot be anything else as well.")
    positive, negative = _classes(label, as_text(cells[label]), wishes.positive)

    others = cells.drop(columns=label)
    text = [name for name in [roles.get("id"), roles.get("entity"), *drop] if name]
    # A dropped column keeps its kind, for the day it is restored, unless that needs a question.
    try:
        schema = _infer(others, set(text) - set(drop), wishes)
    except DataError:
        schema = _infer(others, set(text) - {roles.get("time")}, wishes)
    frame = schema.impose(others).frame

    notes = _label_notes(label, as_text(cells[label]), [positive, *negative])
    free = [name for name in frame if name not in [*roles.values(), *drop]]
    # A patient's id that is dropped is no feature, but its rows would still leak across a split.
    if "entity" not in roles and (entity := _likely_entity(frame.drop(columns=[*roles.values()]))):
        roles["entity"] = entity
        free = [name for name in free if name != entity]
        notes.append(
            f"{entity!r} repeats, so it is the entity: its rows stay on one side of a split."
        )
    for name in free:
        if reason := _reason_to_drop(name, frame[name], schema.kinds[name]):
            drop.append(name)
            notes.append(f"{name!r} is left out: {reason}.")
            if "entity" not in roles and _ENTITY_NAME.fullmatch(name):
                roles["entity"] = name
                notes.append(f"{name!r} is also the entity, in case later files repeat it.")

    columns: dict[str, Any] = {
        kind: [name for name in frame if schema.kinds[name] == kind]
        for kind in ("number", "category")
    }
    content: dict[str, Any] = {"label": label, "positive": positive, "negative": negative}
    content |= roles | {"drop": drop}
    content |= {"decimal": schema.decimal, "columns": columns | {"date": schema.date_orders}}
    return Draft(TableSettings.checked(content, ""), notes)


def _infer(cells: pd.DataFrame, text: set[str], wishes: Wishes) -> Schema:
    return Schema.infer(cells, text=text, date_order=wishes.date_order, decimal=wishes.decimal)


def _classes(label: str, text: pd.Series, wanted: str | None) -> tuple[str, list[str]]:
    """The event's label and the others, each in its commonest spelling."""
    spellings = text.value_counts()
    if len(spellings[~is_marker(spellings.index.to_series())]) > 1:
        spellings = spellings[~is_marker(spellings.index.to_series())]
    classes: dict[str, tuple[str, int]] = {}
    for spelling, rows in spellings.head(2 * _MOST_CLASSES).items():
        first, so_far = classes.get(label_key(spelling), (spelling, 0))
        classes[label_key(spelling)] = first, so_far + rows
    names = {key: spelling for key, (spelling, _) in sorted(classes.items())}

    if len(names) > _MOST_CLASSES:
        raise DataError(
            f"Column {label!r} has {len(spellings):,} different values, so it is no label. "
            "Name the column that says whether the event happened."
        )
    if len(names) < 2:
        raise TooFewEventsError(
            f"Column {label!r} has {'one value' if names else 'no values'}. A first file needs "
            "both events and normal rows."
        )
    if wanted is None and len(names) > 2:
        raise SettingsError(
            f"Column {label!r} has {len(names)} classes ({listing(names.values(), 8)}). "
            "Say which is the event with --positive."
        )
    event = (
        min(reversed(names), key=lambda k: classes[k][1]) if wanted is None else label_key(wanted)
    )
    if event not in names:
        raise SettingsError(
            f"--positive {wanted!r} is not in column {label!r}. Choose from "
            f"{listing(names.values(), 8)}."
        )
    return names.pop(event), list(names.values())


def _label_notes(label: str, text: pd.Series, classes: list[str]) -> list[str]:
    """Beside two kinds of failure, "None" may well be the normal class."""
    markers = text[read_events(text, classes[0], classes[1:])[0].isna()].dropna()
    if markers.empty:
        return []
    return [
        f"{label!r} is {listing(markers.unique())} in {counted(len(markers), 'row')}, taken as "
        "not yet labelled. If those rows are normal, add that to negative in the table's file."
    ]


def _has_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(name) or _CAMEL_ID.search(name) or _ENTITY_NAME.fullmatch(name))


def _is_whole(values: pd.Series) -> bool:
    return values.dtype.kind != "M" and (values.dtype.kind != "f" or not (values % 1 > 0).any())


def _likely_entity(frame: pd.DataFrame) -> str | None:
    """An id with many values that repeat. One with few, such as a tool's, is a category."""
    repeating = {
        name: distinct
        for name in frame
        if _has_id_name(name)
        and _is_whole(frame[name])
        and _MANY_VALUES <= (distinct := frame[name].nunique()) < frame[name].count()
        and (_ENTITY_NAME.fullmatch(name) or frame[name].count() <= 20 * distinct)
    }
    return max(
        repeating, key=lambda n: (bool(_ENTITY_NAME.fullmatch(n)), repeating[n]), default=None
    )


def _reason_to_drop(name: str, values: pd.Series, kind: Kind) -> str | None:
    if kind == "date" or (distinct := values.nunique()) < _MANY_VALUES:
        return None
    mostly_distinct = distinct > values.count() / 2
    if kind == "category":
        return "it looks like an id or free text" if mostly_distinct else None
    if _has_id_name(name) and mostly_distinct and _is_whole(values):
        return "it looks like an id"
    if np.all(np.abs(np.diff(values)) == 1) and distinct == len(values):
        return "it counts the rows"
    if _TIME_NAME.search(name) and values.is_monotonic_increasing:
        return "it only grows, like a clock (--time would test on the latest rows)"
    return None
