"""The table that the log adds up to: each row's versions, which one counts, and its label."""

from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np
import pandas as pd

from rarecast.store.parts import Log
from rarecast.tables.codec import Kind
from rarecast.tables.keys import CONTENT, EVENT, ID, ROW, occurrences
from rarecast.tables.spilling import return_freed_memory
from rarecast.workspace.settings import TableSettings

_KEYS: dict[str, Kind] = {ID: "category", EVENT: "number", ROW: "number", CONTENT: "number"}
NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Rows:
    """`versions` has a row for each arrival that changed a row's values:

    - `position` in the log, its file's `part`, and its `row` number there;
    - `key`, which all versions of one row share, and the `previous` version or -1;
    - `since` and `until`: the loads between which it counted;
    - `first_position` and `first_part`: where the row first came;
    - `id`, `content`, and the row's `event` as it now stands: 1, 0 or NaN.

    `current` has those that count now, in the order of first arrival, under the same index.
    """

    log: Log
    versions: pd.DataFrame
    current: pd.DataFrame
    keys: np.ndarray  # for each position in the log
    corrections: int
    waiting_labels: int

    @classmethod
    def of(cls, log: Log, settings: TableSettings) -> Self:
        entries = log.read(_KEYS).set_axis(["id", "event", "row", "content"], axis=1)
        entries["part"] = parts = log.parts
        in_label_file = np.array([file.labels_only for file in log.files], dtype=bool)[parts]
        entries["key"] = keys = _row_keys(entries, log)
        return_freed_memory()

        versions = _versions(entries[~in_label_file], log, settings.delivery == "snapshot")
        labels, relabelled = _labels(keys, entries["event"].to_numpy(), in_label_file)
        versions["event"] = labels[versions["key"]]
        current = versions[versions["until"] == NEVER]
        if not current["first_position"].is_monotonic_increasing:
            current = current.sort_values("first_position")

        corrected = versions["position"][versions["previous"] >= 0]
        waiting = int(np.sum(~np.isnan(np.delete(labels, versions["key"].to_numpy()))))
        return cls(log, versions, current, keys, len(np.union1d(corrected, relabelled)), waiting)

    def from_files(self, hashes: set[str], when: str = "part") -> pd.Series:
        parts = [part for part, file in enumerate(self.log.files) if file.hash in hashes]
        return self.current[when].isin(parts)

    def places(self, mask: np.ndarray | pd.Series) -> pd.DataFrame:
        """Some current rows, with only what it takes to find their values."""
        return self.current[["position", "part", "previous", "first_part"]][mask]

    def gather(self, chosen: pd.DataFrame, kinds: dict[str, Kind]) -> pd.DataFrame:
        """These columns of the chosen versions. A correction keeps the columns that it lacks."""
        frame = self.log.read(kinds, chosen["position"].to_numpy())
        files = self.log.files
        part, previous, position = (
            self.versions[name].to_numpy() for name in ("part", "previous", "position")
        )
        correcting = np.unique(chosen["part"][chosen["previous"] >= 0])
        for name in {name for place in correcting for name in files[place].absent} & set(kinds):
            lacks = np.array([name in file.absent for file in files])
            source = chosen.index.to_numpy(copy=True)
            while (behind := lacks[part[source]] & (previous[source] >= 0)).any():
                source[behind] = previous[source[behind]]
            frame[name] = self.log.read({name: kinds[name]}, position[source])[name]
        return frame


def _row_keys(entries: pd.DataFrame, log: Log) -> np.ndarray:
    """A row is known by its id or, with none, by being the n-th with its contents."""
    keys, ids = pd.factorize(entries["id"])
    nameless = np.flatnonzero(keys < 0)
    merges = [file.admission.mode != "append" for file in log.files]
    if not any(merges):
        keys[nameless] = len(ids) + np.arange(len(nameless))
        return keys

    content, distinct = pd.factorize(entries["content"].to_numpy()[nameless])
    part = entries["part"].to_numpy()[nameless]
    copy, stored = np.zeros(len(nameless), dtype=np.int64), np.zeros(len(distinct), dtype=np.int64)
    for merging, run in groupby(range(len(merges)), lambda place: merges[place] and place + 1):
        places = list(run)
        rows = slice(*np.searchsorted(part, [places[0], places[-1] + 1]))
        copy[rows] = occurrences(content[rows]) + (0 if merging else stored[content[rows]])
        np.maximum.at(stored, content[rows], copy[rows] + 1)
    keys[nameless] = len(ids) + pd.factorize(copy * len(distinct) + content)[0]
    return keys


def _versions(entries: pd.DataFrame, log: Log, snapshots_count: bool) -> pd.DataFrame:
    if not entries["key"].is_monotonic_increasing:
        entries = entries.sort_values("key", kind="stable")
    entries = entries.reset_index(names="position")
    key, part, content = (entries[name].to_numpy() for name in ("key", "part", "content"))
    end = len(log.files)
    snapshots = [
        place
        for place, file in enumerate(log.files)
        if snapshots_count and file.admission.mode == "snapshot"
    ]
    superseded_by = np.array([*snapshots, end])[np.searchsorted(snapshots, part, "right")]

    def before(values: np.ndarray) -> np.ndarray:
        return np.roll(values, 1)

    same_row = (key == before(key)) & (np.arange(len(key)) > 0)
    follows = same_row & (before(superseded_by) >= part)
    starts = np.flatnonzero(~(follows & (content == before(content))))
    after = np.append(starts[1:], len(key))[: len(starts)]
    replaced_by = np.append(np.where(same_row, part, end), np.int64(end))[after]
    firsts = np.flatnonzero(~same_row)
    first = firsts[np.searchsorted(firsts, starts, "right") - 1]

    loads = np.array([*(file.admission.load for file in log.files), NEVER])
    return (
        entries.iloc[starts]
        .reset_index(drop=True)
        .assign(
            previous=np.where(follows[starts], np.arange(len(starts)) - 1, -1),
            since=loads[part[starts]],
            until=loads[np.minimum(superseded_by[after - 1], replaced_by)],
            first_position=entries["position"].to_numpy()[first],
            first_part=part[first],
        )
    )


def _labels(
    keys: np.ndarray, events: np.ndarray, in_label_file: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each key's label, and the positions that changed one.

    A blank says nothing, and once a label file has spoken, inline labels no longer do.
    """
    labels = np.full(keys.max(initial=-1) + 1, np.nan)
    spoken = np.flatnonzero(~np.isnan(events))
    filed = spoken[in_label_file[spoken]]
    first_filed = np.full(len(labels), NEVER)
    np.minimum.at(first_filed, keys[filed], filed)
    spoken = spoken[in_label_file[spoken] | (spoken < first_filed[keys[spoken]])]

    spoken = spoken[np.argsort(keys[spoken], kind="stable")]
    same_row = np.diff(keys[spoken]) == 0
    last = spoken[np.append(~same_row, True)[: len(spoken)]]
    labels[keys[last]] = events[last]
    return labels, spoken[1:][same_row & (np.diff(events[spoken]) != 0)]
