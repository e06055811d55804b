"""Tests each new batch for drift, and keeps the table's alerts true."""

import logging

import numpy as np
import pandas as pd

from rarecast.drift.detection import FEWEST_ROWS, Drift, detect_drift
from rarecast.errors import counted, listing
from rarecast.registry.history import History
from rarecast.stages.file_alerts import keep_file_alerts
from rarecast.store.alerts import QUIET_BATCHES_TO_RESOLVE, Batch, Monitoring
from rarecast.store.features import FeatureStore
from rarecast.store.manifest import Checked, CheckedFile, checked_files
from rarecast.store.opening import opened
from rarecast.workspace.paths import Table
from rarecast.workspace.records import now

log = logging.getLogger(__name__)

_CHANGES = {
    "shifted": "Shifted",
    "dead": "Stopped reporting",
    "missing rate": "Missing more or less often",
}


def monitor(table: Table) -> None:
    monitoring = Monitoring.load(table.monitoring)
    batches = [file for file in Checked.load(table.checked).accepted if not file.labels_only]
    judged = set(monitoring.judged)
    # The first file has nothing to be compared with.
    if waiting := [file for file in batches[1:] if file.hash not in judged]:
        with opened(table) as store:
            pooled: list[CheckedFile] = []
            for file in waiting:
                pooled.append(file)
                if _new_rows(store, pooled).sum() >= FEWEST_ROWS:
                    _judge(table, monitoring, store, pooled)
                    pooled = []
        if pooled:
            names = listing(file.file for file in pooled)
            log.info("%s will be tested once there are %d new rows", names, FEWEST_ROWS)
    keep_file_alerts(table, monitoring, checked_files(table))
    monitoring.save(table.monitoring)


def _new_rows(store: FeatureStore, files: list[CheckedFile]) -> pd.Series:
    return store.rows.from_files({file.hash for file in files}, "first_part")


def _judge(
    table: Table, monitoring: Monitoring, store: FeatureStore, files: list[CheckedFile]
) -> None:
    monitoring.judged += [file.hash for file in files]
    in_batch = _new_rows(store, files)
    in_reference = _reference(table, store, files[0]) & ~in_batch
    if in_reference.sum() < FEWEST_ROWS:
        return
    # A column that a file lacks has its own alert. Built features grow and cycle by design.
    absent, time = {name for file in files for name in file.absent}, store.definition.time
    columns = [name for name in (*store.definition.own, time) if name and name not in absent]
    reference, batch = (
        store.stored(store.rows.current[chosen], columns) for chosen in (in_reference, in_batch)
    )
    drift = detect_drift(reference, batch, time)

    names = [file.file for file in files]
    monitoring.batches.append(
        Batch(files=names, rows=len(batch), judged_at=now(), columns=drift.columns)
    )
    incidents = monitoring.unresolved("drift")
    for alert in incidents:
        goes_on = not set(alert.columns).isdisjoint(drift.columns)
        alert.quiet_batches = 0 if goes_on else alert.quiet_batches + 1
        if goes_on:
            alert.files += names
        elif alert.quiet_batches >= QUIET_BATCHES_TO_RESOLVE:
            alert.state = "resolved"
    if not drift.alert:
        log.info("no drift in %s", listing(names))
    elif set(drift.columns) <= {column for alert in incidents for column in alert.columns}:
        log.info("%s has drifted as an earlier alert describes", listing(names))
    else:
        _alert(table, monitoring, drift, names, reference, batch)


def _reference(table: Table, store: FeatureStore, first: CheckedFile) -> pd.Series:
    """The rows that the champion learned from; without one, all that came earlier."""
    rows = store.rows
    if crowning := History.load(table.history).crowning:
        learned = rows.from_files(set(crowning.files), "first_part") & ~np.isnan(store.labels())
        if learned.sum() >= FEWEST_ROWS:
            return learned
    return rows.current["first_part"] < [file.hash for file in rows.log.files].index(first.hash)


def _alert(
    table: Table,
    monitoring: Monitoring,
    drift: Drift,
    names: list[str],
    reference: pd.DataFrame,
    batch: pd.DataFrame,
) -> None:
    # Evidently takes seconds to load, so a quiet night does without it.
    from rarecast.reports.drift_page import write_drift_page

    sentences = [f"{counted(len(drift.columns), 'column')} drifted in {listing(names, 3)}."]
    for change, words in _CHANGES.items():
        if columns := [f.column for f in drift.findings if f.drifted and f.change == change]:
            sentences.append(f"{words}: {listing(columns)}.")
    sentences.append("Check the source; if the change is real, send labelled rows from after it.")
    alert = monitoring.raise_alert(table.name, "drift", " ".join(sentences))
    alert.columns, alert.files = drift.columns, list(names)
    page = table.reports / "drift" / f"{alert.id}.html"
    write_drift_page(page, reference, batch, drift)
    alert.report = table.shown(page)
    log.info("alert %s: %s", alert.id, alert.message)
