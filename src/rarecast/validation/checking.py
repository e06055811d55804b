"""What can be told of a file on its own: its typed rows, and every reason to refuse it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rarecast.errors import counted, listing
from rarecast.tables.cells import require_rows
from rarecast.tables.keys import EVENT, ID
from rarecast.tables.labels import read_events
from rarecast.tables.spilling import Frame, in_memory, side_by_side
from rarecast.validation.cleaning import clean, describe, most_bad_cells
from rarecast.validation.expectations import Rule, broken_rules, unmet_expectations
from rarecast.validation.row_keys import row_keys
from rarecast.workspace.settings import TableSettings
from rarecast.workspace.sources import Source


@dataclass
class Inspected:
    frame: Frame  # without the label
    keys: pd.DataFrame  # ID, EVENT, ROW and CONTENT
    labels_only: bool
    absent: list[str]  # of the columns that a file may lack
    extra: list[str]
    zoned: frozenset[str]
    faults: list[str] = field(default_factory=list)
    unmet: list[str] = field(default_factory=list)  # the user's expectations that only warn
    notes: list[str] = field(default_factory=list)

    @property
    def part(self) -> Frame:
        return side_by_side(self.keys, self.frame)

    def keys_with(self, names: Iterable[str | None]) -> pd.DataFrame:
        """The keys, and those of these columns that the file has."""
        present = [name for name in dict.fromkeys(names) if name in self.frame]
        return pd.concat([self.keys, in_memory(self.frame[present])], axis=1)


def inspect_cells(
    cells: Frame, settings: Source, arrived: float, is_stored: bool = False
) -> Inspected:
    """A file that `is_stored` belongs here, however many columns the table has gained since."""
    require_rows(len(cells))
    table = settings if isinstance(settings, TableSettings) else None
    typed = settings.reading.impose(cells.reset_index(drop=True))
    cleaned = clean(typed, table.time if table else None, arrived)
    frame, values = cleaned.frame, settings.values
    keys = row_keys(frame, cells.index, settings)

    has_id_and_label = bool(table and table.id and {*table.id, table.label} <= set(frame))
    labels_only = has_id_and_label and set(values).isdisjoint(frame)
    needed = table.id if table and labels_only else settings.keys
    absent = [] if labels_only else [name for name in values if name not in frame]
    in_use = [name for name in (*needed, *values) if name in frame]
    unreadable = {name: len(typed.unreadable.get(name, ())) for name in in_use}
    most_absent = max(len(values) / 2, (len(values) - 1) * is_stored)
    rules = [
        Rule({name: name not in frame for name in needed}, 0, lambda names: (
            f"It lacks {listing(names)}, which every file needs. Export it with "
            f"{'that column' if len(names) == 1 else 'those columns'}."
        )),
        Rule({"": len(absent)}, most_absent, lambda _: (
            f"It lacks {len(absent):,} of the table's {counted(len(values), 'column')}: "
            f"{listing(absent)}. Check that it belongs here, and export it with them."
            + " A file of late labels has no column that is learned from." * has_id_and_label
        )),
        Rule(unreadable, most_bad_cells(len(frame)), lambda names: (
            f"{describe(cleaned.unreadable, names)} Correct them, or list their marker under "
            "missing in the table's file."
        )),
    ]  # fmt: skip
    notes = [
        f"{describe(sentences, slips)} They count as missing."
        for sentences in (cleaned.unreadable, cleaned.impossible)
        if (slips := [name for name in in_use if name in sentences])
    ]
    if table:
        labels = frame.get(table.label, pd.Series(index=frame.index, dtype="str"))
        events, strange = read_events(labels, table.positive, table.negative)
        keys[EVENT] = events.to_numpy(dtype=float, na_value=np.nan)
        rules += _label_and_id_rules(table, frame, keys, strange, labels_only)
        if table.time in frame and not labels_only:
            rules.append(_time_rule(str(table.time), frame, notes))
    if typed.extra:
        notes.append(
            f"Not in the table's file, so ignored: {listing(typed.extra)}. `rarecast schema "
            "update` takes up new columns."
        )

    faults, unmet = ([], []) if labels_only else unmet_expectations(frame, settings.expectations)
    frame = frame.drop(columns=table.label, errors="ignore") if table else frame
    faults = broken_rules(rules) + faults
    return Inspected(
        frame, keys, labels_only, absent, typed.extra, typed.zoned, faults, unmet, notes
    )


def _label_and_id_rules(
    table: TableSettings,
    frame: Frame,
    keys: pd.DataFrame,
    strange: np.ndarray,
    labels_only: bool,
) -> list[Rule]:
    blank = {name: np.flatnonzero(frame[name].isna()) + 1 for name in table.id if name in frame}
    # One payment may be charged back twice, and two labels that agree leave no doubt.
    agrees = keys.duplicated([ID, EVENT]) if labels_only else np.False_
    repeats = np.flatnonzero(keys[ID].duplicated() & keys[ID].notna() & ~agrees) + 1
    return [
        Rule({name: len(rows) for name, rows in blank.items()}, 0, lambda names: " ".join(
            f"Column {name!r} is needed in every row, and is empty or unreadable in rows "
            f"{listing(blank[name])}. Fill it."
            for name in names
        )),
        Rule({"": len(repeats)}, 0, lambda _: (
            f"The id {listing(table.id)} repeats in {counted(len(repeats), 'row')} (rows "
            f"{listing(repeats)}). Remove the repeats, or add a column to the id; if one id has "
            "many rows, it is the entity."
        )),
        Rule({"": len(strange)}, 0, lambda _: (
            f"The label {table.label!r} is neither {table.positive!r} nor "
            f"{listing(table.negative) or 'empty'} in {counted(len(strange), 'row')} (rows "
            f"{listing(strange)}). Correct them, or extend negative in the table's file."
        )),
    ]  # fmt: skip


def _time_rule(time: str, frame: Frame, notes: list[str]) -> Rule:
    blank = np.flatnonzero(frame[time].isna()) + 1
    rows = f"{counted(len(blank), 'row')} (rows {listing(blank)})"
    where = f"The time {time!r} is empty or unusable in {rows}."
    if blank.size:
        notes.append(f"{where} Such a row is scored, but not learned from.")
    return Rule({time: len(blank)}, most_bad_cells(len(frame)), lambda _: f"{where} Fill it.")
