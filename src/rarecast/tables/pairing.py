"""Labels that come in a second file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from rarecast.errors import DataError, counted, listing
from rarecast.tables.archives import matching, members, tables_among
from rarecast.tables.cells import cells_of, file_content
from rarecast.tables.codec import as_text
from rarecast.tables.layout import Layout
from rarecast.tables.schema import find_column, name_key
from rarecast.tables.spilling import Frame, side_by_side


def beside_labels(path: Path, labels: str | Path, layout: Layout) -> Layout:
    """`layout`, naming the member if the zip at `path` has just one table besides the labels."""
    names = members(file_content(path))
    labelling = matching(names, Path(labels).as_posix())
    others = [name for name in tables_among(names) if name not in labelling]
    if len(others) != 1 or (layout.member and matching(names, layout.member)):
        return layout
    return replace(layout, member=others[0])


def read_labels(path: Path, labels: str | Path, layout: Layout) -> pd.DataFrame | None:
    """The cells of the zip's member of that name, or else of that file; None if neither exists."""
    content, member = file_content(path), Path(labels).as_posix()
    try:
        if matching(members(content), member):
            layout = replace(layout, member=member)
        elif Path(labels).is_file():
            content = file_content(Path(labels))
        else:
            return None
        return cells_of(content, layout, stem="label").reset_index(drop=True)
    except DataError as error:
        error.args = (f"Its labels, {Path(labels).name}: {error}",)
        raise


def attach(cells: Frame, labels: pd.DataFrame, ids: Sequence[str] = ()) -> Frame:
    """`cells` with the other columns of `labels`: by id if both have the ids, else by position."""
    own = {name_key(name): name for name in cells.columns}
    shared = {name: own[name_key(name)] for name in labels.columns if name_key(name) in own}
    keys = [key for name in ids if (key := find_column(name, shared))]
    if ids and len(keys) == len(ids):
        rows = _rows_by_id(cells[[shared[key] for key in keys]], labels[keys])
    elif len(cells) == len(labels):
        rows = np.arange(len(cells))
    else:
        raise DataError(
            f"It has {counted(len(cells), 'row')} and its labels have {len(labels):,}, so they "
            "cannot be matched by position. Export both again, or name a column that both have "
            "with --id (id= in Python)."
        )
    matched = labels.reset_index(drop=True).reindex(rows).set_axis(cells.index)
    joined = side_by_side(cells, matched.drop(columns=list(shared)))
    for name, own_name in shared.items():
        ours, theirs = as_text(cells[own_name]), as_text(matched[name])
        # A column in both files that disagrees shows that the rows are not the same ones.
        if (differing := np.flatnonzero(ours.notna() & theirs.notna() & (ours != theirs))).size:
            raise DataError(
                f"Column {own_name!r} is also among its labels, and differs there in rows "
                f"{listing(differing + 1)}. If it names the rows, say so with --id (id= in "
                "Python); otherwise rename it in one file."
            )
        if (ours.isna() & theirs.notna()).any():
            joined[own_name] = ours.fillna(theirs)
    joined.attrs = cells.attrs
    return joined


def _rows_by_id(wanted: pd.DataFrame, held: pd.DataFrame) -> np.ndarray:
    """For each wanted id, its row among those held, or -1."""
    wanted, held = _ids(wanted, "It repeats"), _ids(held, "Its labels repeat")
    found = wanted.merge(held.dropna().reset_index(names="row"), how="left")["row"]
    if len(held) and len(wanted) and found.isna().all():
        raise DataError(
            "None of its ids is among its labels. Check that the files belong together, and "
            "that neither has lost leading zeros."
        )
    return found.fillna(-1).to_numpy(dtype=int)


def _ids(columns: pd.DataFrame, subject: str) -> pd.DataFrame:
    ids = pd.DataFrame({n: as_text(values).array for n, (_, values) in enumerate(columns.items())})
    if (repeats := np.flatnonzero(ids.duplicated() & ids.notna().all(axis=1))).size:
        raise DataError(
            f"{subject} an id, in rows {listing(repeats + 1)}. Keep one row for each id, or name "
            "more columns as the id."
        )
    return ids
