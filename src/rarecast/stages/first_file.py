"""A first file, or a folder of them, with the settings drafted from it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from rarecast.errors import DataError, QuestionError, SettingsError, listing
from rarecast.tables.codec import as_text
from rarecast.tables.keys import EVENT, moment
from rarecast.tables.layout import Layout
from rarecast.tables.pairing import attach, beside_labels, read_labels
from rarecast.tables.reading import naming
from rarecast.tables.schema import find_column, name_key
from rarecast.tables.spilling import (
    Frame,
    Scratch,
    Spilled,
    in_memory,
    is_too_large,
    side_by_side,
    spans,
)
from rarecast.tables.splits import row_hashes
from rarecast.tables.streaming import read_spilling
from rarecast.validation.drafting import Wishes, draft_settings
from rarecast.workspace.file_names import LABELS_BESIDE, labels_name
from rarecast.workspace.paths import oldest_first
from rarecast.workspace.records import now
from rarecast.workspace.settings import TableSettings
from rarecast.workspace.sources import FileSettings


@dataclass(frozen=True)
class FirstFile:
    settings: TableSettings
    frame: Frame
    events: pd.Series
    notes: list[str]
    reasons: dict[str, str]  # for each column that was left out
    header: list[str]  # in the file's order; the frame's columns are grouped by kind
    files: dict[str, Path]  # to receive, under these names


@dataclass(frozen=True)
class _Gathered:
    cells: Frame
    file: FileSettings
    files: dict[str, Path]
    with_label: list[str]
    notes: list[str]


def read_first_file(path: Path, wishes: Wishes) -> FirstFile:
    """The rows must pass the checks that their own draft sets for later ones."""
    with naming(path):
        found = _from_folder(path, wishes) if path.is_dir() else _from_file(path, wishes)
        wishes = replace(wishes, settings=wishes.settings | {"file": found.file})
        draft = draft_settings(found.cells, wishes, found.with_label)
        # Loaded late, so that a misspelt option is reported without waiting for it.
        from rarecast.validation.checking import inspect_cells

        inspected = inspect_cells(found.cells, draft.settings, moment(now()))
        if inspected.faults:
            raise DataError(" ".join(inspected.faults))
    events, notes = (
        inspected.keys[EVENT].astype("boolean"),
        found.notes + draft.notes + inspected.notes,
    )
    header = list(found.cells.columns)
    return FirstFile(
        draft.settings, inspected.frame, events, notes, draft.reasons, header, found.files
    )


def _from_file(path: Path, wishes: Wishes) -> _Gathered:
    layout = Layout(wishes.sheet, wishes.member, wishes.header)
    own = beside_labels(path, wishes.labels, layout) if wishes.labels else layout
    cells = read_spilling(path, own).reset_index(drop=True)
    file = FileSettings.checked(vars(layout) | {"width": None if layout.header else cells.shape[1]})
    files = {path.name: path}
    if wishes.labels is None:
        return _Gathered(cells, file, files, [], [])

    labels = read_labels(path, second := Path(wishes.labels), layout)
    if labels is None:
        raise SettingsError(f"--labels {wishes.labels!r} is no file, and no member of {path.name}.")
    ids = wishes.ids(cells)
    whole = attach(cells, labels, ids)
    added = list(whole.columns[cells.shape[1] :])
    has_ids = bool(ids) and all(find_column(name, labels.columns) for name in ids)
    if not second.is_file():
        file = file.model_copy(update={"labels": wishes.labels})
    elif has_ids and not (wishes.time and find_column(wishes.time, added)):
        # These are late labels like any later ones, and their file's other columns are ignored.
        files[second.name if second.name != path.name else f"labels-{second.name}"] = second
        ignored = [name for name in added if name_key(name) != name_key(wishes.label)]
        return _Gathered(
            whole.drop(columns=ignored) if ignored != added else whole, file, files, [], []
        )
    else:
        files[labels_name(path, second)] = second
        file = file.model_copy(update={"labels": LABELS_BESIDE})
    return _Gathered(whole, file, files, added, [])


def _from_folder(folder: Path, wishes: Wishes) -> _Gathered:
    """All files that share most columns with the largest labelled one, and late labels."""
    if wishes.labels:
        raise SettingsError("--labels goes with one file. In a folder, label files need the id.")
    read: dict[Path, _Gathered] = {}
    skipped: dict[Path, str] = {}
    scratch, cells_read = Scratch(), 0
    for path in oldest_first(folder):
        try:
            with naming(path):
                one = _from_file(path, wishes)
        except QuestionError:
            raise
        except DataError as error:
            skipped[path] = str(error)
            continue
        cells_read += one.cells.size
        if is_too_large(cells_read) and isinstance(one.cells, pd.DataFrame):
            one = replace(one, cells=Spilled.of_pieces([one.cells], scratch))
        read[path] = one
    if not read:
        raise DataError(f"It holds no table. {next(iter(skipped.values()), 'Add files to it.')}")

    model = max(read.values(), key=lambda one: (one.cells.shape[1] > 2, one.cells.size))
    spelling = {name_key(name): name for name in model.cells.columns}
    ids, tables, labels = wishes.ids(model.cells), [], []
    for path, one in read.items():
        cells = one.cells.set_axis([spelling.get(name_key(n), n) for n in one.cells], axis=1)
        if len(model.cells.columns.intersection(cells.columns)) > model.cells.shape[1] / 2:
            tables.append(cells)
        elif ids and set(ids) <= set(cells) and (label := find_column(wishes.label, cells.columns)):
            labels.append(cells[[*ids, label]].set_axis([*ids, wishes.label], axis=1))
        else:
            skipped[path] = f"{path.name}: It has other columns."
    cells = _stacked(tables, ids)
    if labels and not find_column(wishes.label, cells.columns):
        cells = attach(cells, in_memory(_stacked(labels, ids)), ids)
    files = {path.relative_to(folder).as_posix(): path for path in read if path not in skipped}
    notes = [f"Took {listing(files)}."] + [f"Skipped {reason}" for reason in skipped.values()]
    return _Gathered(cells, model.file, files, [], notes)


def _stacked(tables: list[Frame], ids: list[str]) -> Frame:
    """Without the rows that a later file has again, which would make any id look repeated."""
    names = list(dict.fromkeys(name for table in tables for name in table))
    place = pd.Series(np.repeat(np.arange(len(tables)), [len(table) for table in tables]))

    def stacked(some: list[str]) -> pd.DataFrame:
        own = [in_memory(table[[name for name in some if name in table]]) for table in tables]
        stack = pd.concat(own, ignore_index=True)
        for name in [name for name, values in stack.items() if values.dtype == object]:
            stack[name] = as_text(stack[name])
        return stack

    first, *rest = (names[span] for span in spans(len(names), len(place)))
    stack = side_by_side(stacked(first), *(Spilled.of_pieces([stacked(some)]) for some in rest))
    latest = place.groupby(row_hashes(stack[ids or names])).transform("max")
    return stack[place == latest].reset_index(drop=True)
