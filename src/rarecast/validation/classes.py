"""Which values of a first file's label are the event, and which are normal."""

import pandas as pd

from rarecast.errors import DataError, SettingsError, TooFewEventsError, counted, listing
from rarecast.tables.labels import label_key, read_events
from rarecast.tables.markers import is_marker

_MOST_CLASSES = 20


def label_classes(
    label: str, text: pd.Series, wanted: str | None, events_only: bool
) -> tuple[str, list[str]]:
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
    if len(names) < 2 - events_only:
        raise TooFewEventsError(
            f"Column {label!r} has {'one value' if names else 'no values'}. A first file needs "
            "both events and normal rows or, if only events are marked, --unlabelled negative."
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


def label_notes(label: str, text: pd.Series, classes: list[str]) -> list[str]:
    """Beside two kinds of failure, "None" may well be the normal class."""
    markers = text[read_events(text, classes[0], classes[1:])[0].isna()].dropna()
    if markers.empty:
        return []
    return [
        f"{label!r} is {listing(markers.unique())} in {counted(len(markers), 'row')}, taken as "
        "not yet labelled. If those rows are normal, add that to negative in the table's file."
    ]
