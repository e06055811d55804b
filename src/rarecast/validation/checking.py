"""Accepts a file as typed rows, or refuses it with every reason."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rarecast.errors import DataError, counted, listing
from rarecast.tables.labels import read_events
from rarecast.tables.schema import MOST_UNREADABLE, Typed
from rarecast.validation.expectations import Rule, broken_rules
from rarecast.workspace.settings import TableSettings

_COLUMNS_DESCRIBED = 3


@dataclass(frozen=True)
class Accepted:
    frame: pd.DataFrame  # without the label
    events: pd.Series  # True, False or missing
    labels_only: bool
    notes: list[str]


def check_cells(cells: pd.DataFrame, settings: TableSettings) -> Accepted:
    if cells.empty:
        raise DataError("It has a header and no rows. Export it again.")
    typed = settings.reading.impose(cells)
    frame = typed.frame
    labels = frame.get(settings.label, pd.Series(index=frame.index, dtype="str"))
    events, strange_labels = read_events(labels, settings.positive, settings.negative)

    features = settings.features
    labels_only = {settings.id, settings.label} <= set(frame) and set(features).isdisjoint(frame)
    keys = [key for key in (settings.id, None if labels_only else settings.time) if key]
    entity = [settings.entity] if settings.entity and settings.entity not in settings.drop else []
    needed = dict.fromkeys(keys if labels_only else [*keys, *entity, *features])
    blank = {key: np.flatnonzero(frame[key].isna()) + 1 for key in keys if key in frame}
    ids = frame.get(settings.id, pd.Series())
    repeats = np.flatnonzero(ids.duplicated() & ids.notna()) + 1

    profile = pd.DataFrame({"column": [*needed, settings.label]})
    measures: dict[str, dict[Any, float]] = {
        "absent": {name: name not in frame for name in needed},
        "unreadable": {name: len(rows) / len(frame) for name, rows in typed.unreadable.items()},
        "blank": {name: len(rows) for name, rows in blank.items()},
        "repeats": {settings.id: len(repeats)},
        "strange": {settings.label: len(strange_labels)},
    }
    for measure, values in measures.items():
        profile[measure] = [float(values.get(name, 0)) for name in profile["column"]]

    rules = [
        Rule("absent", 0, lambda names: (
            f"It lacks {counted(len(names), 'column')}: {listing(names)}. Export it with them, "
            "or list them under drop in the table's file."
        )),
        Rule("unreadable", MOST_UNREADABLE, lambda names: (
            f"{_describe(typed, names)} Correct them, or list their marker under missing in the "
            "table's file."
        )),
        Rule("blank", 0, lambda names: " ".join(
            f"Column {name!r} is needed in every row, and is empty or unreadable in rows "
            f"{listing(blank[name])}. Fill it."
            for name in names
        )),
        Rule("repeats", 0, lambda names: (
            f"The id {names[0]!r} repeats in {counted(len(repeats), 'row')} (rows "
            f"{listing(repeats)}). Remove the repeats; if one id has many rows, it is the entity."
        )),
        Rule("strange", 0, lambda names: (
            f"The label {names[0]!r} is neither {settings.positive!r} nor "
            f"{listing(settings.negative)} in {counted(len(strange_labels), 'row')} (rows "
            f"{listing(strange_labels)}). Correct them, or extend negative in the table's file."
        )),
    ]  # fmt: skip
    if reasons := broken_rules(profile, rules):
        raise DataError(" ".join(reasons))

    notes = []
    if slips := [name for name in typed.unreadable if name in needed]:
        notes.append(f"{_describe(typed, slips)} They count as missing.")
    if typed.extra:
        notes.append(f"Not in the table's file, so ignored: {listing(typed.extra)}.")
    return Accepted(frame.drop(columns=settings.label, errors="ignore"), events, labels_only, notes)


def _describe(typed: Typed, names: list[str]) -> str:
    sentences = [typed.describe_unreadable(name) for name in names[:_COLUMNS_DESCRIBED]]
    if rest := names[_COLUMNS_DESCRIBED:]:
        sentences.append(f"So it is with {listing(rest)}.")
    return " ".join(sentences)
