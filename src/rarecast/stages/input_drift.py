"""Which stored rows are a batch, which are its reference, and what the test makes of them."""

import logging
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile

import numpy as np
import pandas as pd

from rarecast.drift.detection import FALSE_ALARM_RATE, FEWEST_ROWS, Drift, detect_drift
from rarecast.drift.evidence import SMALLEST_EFFECT
from rarecast.errors import listing
from rarecast.registry.history import Card, History
from rarecast.store.alerts import Batch, Monitoring
from rarecast.store.features import FeatureStore
from rarecast.store.manifest import Checked, CheckedFile
from rarecast.store.opening import opened
from rarecast.tables.spilling import Frame, end_to_end
from rarecast.workspace.paths import Table
from rarecast.workspace.records import now

log = logging.getLogger(__name__)

# A smaller batch is also tested with the quiet ones before it, which shows a slighter change.
WINDOW_ROWS = 200
# A sure shift of this size starts no incident, but is too near to one that does to end it.
_LINGERING = SMALLEST_EFFECT * 2 / 3
# Of a backlog, older batches say nothing about today.
_MOST_BATCHES = 30


@dataclass(frozen=True)
class Tested:
    files: list[CheckedFile]  # with any earlier ones that it took to show the drift
    batch: Batch
    drift: Drift
    moving: set[str]  # the drifted columns, and those that came near to it
    version: int | None
    reliance: dict[str, float]


@dataclass
class Watcher:
    """Compares files' new rows with the rows that a version learned from."""

    table: Table
    store: FeatureStore
    version: int | None
    suspect_files: set[str]  # by name; until someone acknowledges them they are no reference
    _last_reference: tuple[pd.Series, Frame] | None = field(default=None, init=False)

    @cached_property
    def _learned(self) -> pd.Series:
        decisions = History.load(self.table.history).decisions
        files = next((d.files for d in decisions if d.promoted and d.version == self.version), [])
        return self.store.rows.from_files(set(files), "first_part") & ~np.isnan(self.store.labels())

    @cached_property
    def reliance(self) -> dict[str, float]:
        return (self.version and Card.of(self.table.model(self.version)).reliance) or {}

    def new_rows(self, files: list[CheckedFile]) -> pd.Series:
        return self.store.rows.from_files({file.hash for file in files}, "first_part")

    def frames(self, files: list[CheckedFile]) -> tuple[Frame, Frame] | None:
        """The reference and the batch. With no champion, the reference is all that came earlier."""
        in_batch, stored = self.new_rows(files), self.store.rows.log.files
        in_reference = self._learned & ~in_batch
        if in_reference.sum() < FEWEST_ROWS:
            earlier = takewhile(lambda file: file.hash != files[0].hash, stored)
            in_reference = self.new_rows([f for f in earlier if f.file not in self.suspect_files])
        if in_reference.sum() < FEWEST_ROWS or not in_batch.any():
            return None
        # The batches of one night mostly share their reference, which is slow to read.
        if self._last_reference is None or not self._last_reference[0].equals(in_reference):
            self._last_reference = in_reference, self._reported(in_reference)
        # A column that a file lacks has its own alert.
        names = self._tested({name for file in files for name in file.absent})
        return self._last_reference[1][names], self._reported(in_batch)[names]

    def test(self, files: list[CheckedFile], rate: float = FALSE_ALARM_RATE) -> Drift | None:
        if (frames := self.frames(files)) is None:
            return None
        time, entity = self.store.definition.time, self.store.definition.entity
        return detect_drift(
            *frames,
            time,
            groups=None if entity == time else entity,
            importance=self.reliance,
            false_alarm_rate=rate,
        )

    def _reported(self, chosen: pd.Series) -> Frame:
        definition = self.store.definition.only_reported()
        store = replace(self.store, definition=definition)
        frame = end_to_end(store.input_pieces(store.rows.places(chosen)))
        if entity := definition.entity:
            frame[entity] = frame[entity].mask(frame[entity].isin(definition.placeholders))
        return frame

    def _tested(self, absent: set[str]) -> list[str]:
        definition = self.store.definition.only_reported()
        unfed = {
            join.prefix + name
            for join, kinds in zip(definition.joins, definition.joined, strict=True)
            if not absent.isdisjoint(join.by)
            for name in kinds
        }
        inputs = [name for name in definition.inputs if name not in absent | unfed]
        return list(dict.fromkeys(n for n in (*inputs, definition.time, definition.entity) if n))


def watcher(
    table: Table, store: FeatureStore, monitoring: Monitoring, version: int | None
) -> Watcher:
    incidents = [alert for alert in monitoring.unresolved("drift") if alert.state == "open"]
    return Watcher(table, store, version, {name for alert in incidents for name in alert.files})


def examine_new_files(table: Table, monitoring: Monitoring) -> tuple[list[Tested], list[str]]:
    """The tests, and the hashes of the files that need none after this."""
    with_rows = [file for file in Checked.load(table.checked).accepted if not file.labels_only]
    judged = set(monitoring.judged)
    # The first file has nothing to be compared with.
    if not (waiting := [file for file in with_rows[1:] if file.hash not in judged]):
        return [], []
    tests, earlier = [], list(monitoring.batches)
    drifting = {c for a in monitoring.unresolved("drift") if a.state == "open" for c in a.columns}
    with opened(table) as store:
        watching = watcher(table, store, monitoring, History.load(table.history).champion)
        pools, without_rows = _pooled(store, waiting)
        for files in pools[-_MOST_BATCHES:]:
            if found := _examine(watching, files, earlier):
                tests.append(found)
                earlier.append(found.batch)
                drifting.update(found.drift.columns)
                if not drifting.isdisjoint(found.moving):
                    watching.suspect_files.update(file.file for file in found.files)
    return tests, [file.hash for files in (without_rows, *pools) for file in files]


def _pooled(
    store: FeatureStore, files: list[CheckedFile]
) -> tuple[list[list[CheckedFile]], list[CheckedFile]]:
    """The batches, and the files that only correct rows and so belong to none."""
    stored = [file.hash for file in store.rows.log.files]
    counts = np.bincount(store.rows.current["first_part"], minlength=len(stored))
    new_rows = dict(zip(stored, counts, strict=True))
    pools: list[list[CheckedFile]] = [[]]
    for file in (file for file in files if new_rows[file.hash]):
        pools[-1].append(file)
        if sum(new_rows[pooled.hash] for pooled in pools[-1]) >= FEWEST_ROWS:
            pools.append([])
    if left := listing(file.file for file in pools.pop()):
        log.info("%s will be tested once there are %d new rows", left, FEWEST_ROWS)
    return pools, [file for file in files if not new_rows[file.hash]]


def _examine(watching: Watcher, files: list[CheckedFile], earlier: list[Batch]) -> Tested | None:
    rows = int(watching.new_rows(files).sum())
    hashes, pooled = set[str](), rows
    for batch in takewhile(lambda batch: not batch.columns, reversed(earlier)):
        if pooled >= WINDOW_ROWS or batch.rows >= WINDOW_ROWS:
            break
        hashes, pooled = hashes | set(batch.hashes), pooled + batch.rows
    before = [file for file in watching.store.rows.log.files if file.hash in hashes]
    # Two looks at a batch share its chance of a false alarm.
    rate = FALSE_ALARM_RATE / (2 if before else 1)
    if (drift := watching.test(files, rate)) is None:
        return None
    shown_by, findings = files, list(drift.findings)
    if before and not drift.alert and (wider := watching.test(before + files, rate)):
        findings += wider.findings
        if wider.alert:
            drift, shown_by = wider, before + files
    moving = {
        f.column for f in findings if f.suspect or (f.p_value <= rate and f.effect >= _LINGERING)
    }
    batch = Batch(
        files=[file.file for file in files],
        hashes=[file.hash for file in files],
        rows=rows,
        judged_at=now(),
        columns=drift.columns,
        largest_shift=max((finding.effect for finding in drift.findings), default=0),
    )
    return Tested(shown_by, batch, drift, moving, watching.version, watching.reliance)
