"""What a file is to the rows already stored: new rows, a re-export, or a mistake."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import binom

from rarecast.errors import counted, listing
from rarecast.tables.keys import CONTENT, EVENT, ID, ROW, content_hashes, occurrences
from rarecast.workspace.ledger import Mode
from rarecast.workspace.settings import TableSettings

_FEWEST_STORED = 20
_FEWEST_IN_LABEL_FILE = 30
# Where more stored rows than this have a twin, a repeat says nothing about where a row came from.
_MOST_COINCIDENCE = 0.8
_RESTATED_IN_SNAPSHOT = 0.05
# In any column of an id.
_ZEROS_IN_FRONT, _WITHOUT_ZEROS = r"(?:^|\x1f)0\d", r"(^|\x1f)0+(\d)"


@dataclass(frozen=True)
class Delivery:
    mode: Mode
    holds: list[str]
    is_new: np.ndarray  # for each of the file's rows


def judge_delivery(
    rows: pd.DataFrame, stored: pd.DataFrame, labels_only: bool, settings: TableSettings
) -> Delivery:
    """Both frames have the key columns, and the table's entity and time."""
    twin = _twins(rows, stored, settings)
    known, was = twin >= 0, stored.reindex(twin).set_axis(rows.index)
    holds = _inversion(rows[EVENT], was[EVENT], stored[EVENT], known, labels_only, settings)
    if settings.id and not stored.empty:
        holds += _lost_zeros(rows[ID], known, stored[ID])
    if labels_only or stored.empty:
        return Delivery("append", holds, ~known)

    if settings.id:
        holds += _reused_ids(rows, was, settings)
    if settings.delivery == "overlap":
        return Delivery("merge", holds, ~known)
    if settings.delivery == "snapshot":
        is_whole = len(rows) >= len(stored) / 2
        if not is_whole and rows[EVENT].isna().all():
            return Delivery("merge", holds, ~known)
        if not is_whole:
            holds.append(
                f"It has {counted(len(rows), 'row')}, and as a snapshot it would supersede "
                f"{len(stored):,}. Export the whole table."
            )
        return Delivery("snapshot", holds, ~known)

    gives_label = rows[EVENT].notna() & (rows[EVENT] != was[EVENT])
    unchanged = known & (rows[CONTENT].to_numpy() == stored[CONTENT].to_numpy()[twin])
    repeats = (unchanged & ~(gives_label if settings.id else gives_label & was[EVENT].isna())).sum()
    if _beyond_chance(repeats, len(rows), stored, settings):
        holds.append(
            f"{repeats:,} of its {counted(len(rows), 'row')} are stored already. If each export is "
            "the whole table, set `delivery: snapshot` in the table's file; if exports overlap, "
            "`delivery: overlap`."
        )
    if settings.id:
        return Delivery("append", holds, ~known)
    # A table that has had no twins so far may still have them, at a rate too low to have shown.
    chance = max(_chance_of_twin(stored), 1 / len(stored))
    twins = int(known.sum())
    if _beyond_chance(twins, len(rows), stored, settings) or _surprising(twins, len(rows), chance):
        return Delivery("merge", holds, ~known)
    return Delivery("append", holds, np.ones(len(rows), dtype=bool))


def disguised_repeats(
    rows: pd.DataFrame, stored: pd.DataFrame, unsteady: pd.DataFrame, settings: TableSettings
) -> list[str]:
    """With no id, a re-export passes for new rows if it lacks a column or bears a new date stamp.

    `unsteady` has the stored rows' values in the columns that may differ so.
    """
    # A row's hash is the sum of its cells', so columns can be taken out of it.
    ours, theirs = (
        pd.DataFrame({CONTENT: keys[CONTENT].to_numpy(dtype=np.uint64) - content_hashes(cells)})
        for keys, cells in ((rows, rows.filter(unsteady.columns)), (stored, unsteady))
    )
    repeats, chance = int((_twins(ours, theirs, settings) >= 0).sum()), _chance_of_twin(theirs)
    if chance > _MOST_COINCIDENCE or not _beyond_chance(repeats, len(rows), theirs, settings):
        return []
    if (_twins(rows, stored, settings) >= 0).sum() > repeats / 2:
        return []
    return [
        f"{repeats:,} of its {counted(len(rows), 'row')} are stored already, if "
        f"{listing(unsteady.columns)} are set aside, and would be stored twice. Set id in the "
        "table's file, list what differs under drop, or set `delivery: snapshot`."
    ]


def _twins(rows: pd.DataFrame, stored: pd.DataFrame, settings: TableSettings) -> np.ndarray:
    """For each row, the place of the stored row that it is, or -1."""
    if settings.id:
        named = np.flatnonzero(stored[ID].notna())
        places = pd.Index(stored[ID].iloc[named]).get_indexer(rows[ID])
        return np.append(named, -1)[places]
    ours, theirs = (
        pd.MultiIndex.from_arrays([content, occurrences(content)])
        for content in (rows[CONTENT].to_numpy(), stored[CONTENT].to_numpy(dtype=np.uint64))
    )
    return np.asarray(theirs.get_indexer(ours))


def _beyond_chance(repeats: int, rows: int, stored: pd.DataFrame, settings: TableSettings) -> bool:
    """With a few coarse columns and no id, new rows repeat old ones by coincidence."""
    if settings.id:
        return bool(repeats > rows / 2)
    chance = _chance_of_twin(stored)
    mostly = chance <= _MOST_COINCIDENCE and repeats > rows * (1 + chance) / 2
    surprising = _surprising(repeats, rows, chance)
    return bool((mostly and surprising) or repeats >= max(_FEWEST_STORED, 0.98 * len(stored)))


def _chance_of_twin(stored: pd.DataFrame) -> float:
    return float(stored[CONTENT].duplicated(keep=False).mean())


def _surprising(repeats: int, rows: int, chance: float) -> bool:
    return bool(binom.sf(repeats - 1, rows, chance) < 0.001)


def _lost_zeros(ids: pd.Series, known: np.ndarray, stored: pd.Series) -> list[str]:
    """A spreadsheet makes 7 of 007. Such rows would be stored twice, and such labels never join."""
    # Most files end here, before any stored id is looked at.
    if (~known & ~ids.str.contains(_ZEROS_IN_FRONT)).sum() <= len(ids) / 2:
        return []
    padded = stored[stored.str.contains(_ZEROS_IN_FRONT)]
    bare = ~known & ids.isin(padded.str.replace(_WITHOUT_ZEROS, r"\1\2", regex=True))
    if bare.sum() <= len(ids) / 2:
        return []
    return [
        f"{bare.sum():,} of its {counted(len(ids), 'id')} are stored ones without their leading "
        "zeros. Export the id as text."
    ]


def _reused_ids(rows: pd.DataFrame, was: pd.DataFrame, settings: TableSettings) -> list[str]:
    """An id that starts again at 1 in each export would overwrite unrelated rows."""
    holds = []
    for name in (settings.entity, settings.time):
        if name not in rows:
            continue
        changed = rows[name].notna() & was[name].notna() & (rows[name] != was[name])
        if changed.mean() > _RESTATED_IN_SNAPSHOT * (settings.delivery == "snapshot"):
            holds.append(
                f"In {counted(int(changed.sum()), 'row')} (rows {listing(rows[ROW][changed])}) a "
                f"stored id has another {name!r}. If ids are used again, add a column to id in "
                "the table's file."
            )
    return holds


def _inversion(
    events: pd.Series,
    before: pd.Series,
    stored: pd.Series,
    known: np.ndarray,
    labels_only: bool,
    settings: TableSettings,
) -> list[str]:
    """A bad day has more events than usual. An inverted file has as few normal rows as that."""
    count, normal, usual = int(events.count()), int((events == 0).sum()), stored.mean()
    if settings.unlabelled == "negative" or stored.count() < _FEWEST_STORED or not 0 < usual < 1:
        return []
    if labels_only:
        answers_most_waiting = (known & before.isna()).sum() > stored.isna().sum() / 2
        # A list of events alone, such as chargebacks, is no inverted file.
        if count < _FEWEST_IN_LABEL_FILE or not (normal or answers_most_waiting):
            return []
    mostly_events = binom.cdf(normal, count, 0.5) < 0.01
    mirrors = (
        min(binom.cdf(normal, count, usual / 2), binom.sf(normal - 1, count, min(1, 2 * usual)))
        > 0.001
    )
    compared = (events.notna() & before.notna()).sum()
    flipped = (events == 1 - before).sum() >= max(
        0.9 * compared, _FEWEST_IN_LABEL_FILE, stored.count() / 2
    )
    # Where events come in spells, a file may be no worse than some stored stretch has been.
    worst = stored.dropna().rolling(max(count, 1)).mean().max() if settings.time else np.nan
    is_a_spell = 0.5 < worst < 1 and worst + 0.1 >= 1 - normal / max(count, 1)
    if not (flipped or (usual < 0.4 and mostly_events and mirrors and not is_a_spell)):
        return []
    return [
        f"Its labels look inverted: {count - normal:,} of {count:,} are events, against "
        f"{usual:.1%} of those stored. Check which value of {settings.label!r} is the event."
    ]
