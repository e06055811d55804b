"""Tests each new batch for drift, and keeps the table's alerts true."""

import logging

import pandas as pd

from rarecast.drift.detection import FEWEST_ROWS, Drift, detect_drift
from rarecast.errors import counted, listing
from rarecast.registry.history import History
from rarecast.store.alerts import Batch, Monitoring
from rarecast.store.manifest import Checked, CheckedFile, Contents
from rarecast.store.rows import Rows
from rarecast.workspace.paths import Table
from rarecast.workspace.records import now
from rarecast.workspace.settings import TableSettings

log = logging.getLogger(__name__)

QUIET_BATCHES_TO_RESOLVE = 3
_CHANGES = {
    "shifted": "Shifted",
    "dead": "Stopped reporting",
    "missing rate": "Missing more or less often",
}


def monitor(table: Table) -> None:
    monitoring, contents = Monitoring.load(table.monitoring), Contents.load(table.contents)
    _file_alerts(table, monitoring, Checked.load(table.checked))
    batches = [file for file in contents.files if not file.labels_only]
    # The first file has nothing to be compared with.
    if waiting := [file for file in batches[1:] if file.hash not in monitoring.judged]:
        rows = Rows.current(table.parts, contents.files)
        settings = TableSettings.model_validate(contents.settings)
        pooled: list[CheckedFile] = []
        for file in waiting:
            pooled.append(file)
            if rows.from_files({f.hash for f in pooled}).sum() >= FEWEST_ROWS:
                _judge(table, monitoring, rows, settings, pooled)
                pooled = []
        if pooled:
            names = listing(file.file for file in pooled)
            log.info("%s will be tested once there are %d new rows", names, FEWEST_ROWS)
    monitoring.save(table.monitoring)


def _file_alerts(table: Table, monitoring: Monitoring, checked: Checked) -> None:
    quarantined = {file.hash: file for file in checked.quarantined}
    present = {file.hash: file.file for file in checked.files}
    for alert in monitoring.unresolved("quarantine"):
        if quarantined.pop(alert.subject, None) is None:
            alert.state = "resolved"
    for file in quarantined.values():
        message = f"{file.file} is quarantined. {file.refusal}"
        alert = monitoring.raise_alert(table.name, "quarantine", message)
        alert.files, alert.subject = [file.file], file.hash

    for alert in monitoring.unresolved("removed"):
        if alert.subject in present:
            alert.state = "resolved"
    for content, name in monitoring.held.items():
        if content not in present:
            fate = "was overwritten in" if name in present.values() else "has left"
            message = (
                f"{name} {fate} {table.shown(table.data)}, and its earlier rows are no longer "
                "stored. If that is a mistake, put it back."
            )
            alert = monitoring.raise_alert(table.name, "removed", message)
            alert.files, alert.subject = [name], content
            log.info("alert %s: %s", alert.id, message)
    monitoring.held = {file.hash: file.file for file in checked.accepted}


def _judge(
    table: Table,
    monitoring: Monitoring,
    rows: Rows,
    settings: TableSettings,
    files: list[CheckedFile],
) -> None:
    monitoring.judged += [file.hash for file in files]
    in_batch = rows.from_files({file.hash for file in files})
    in_reference = _reference(table, rows, files[0]) & ~in_batch
    if in_reference.sum() < FEWEST_ROWS:
        return
    kinds = settings.features
    if settings.time:
        kinds[settings.time] = settings.reading.kinds[settings.time]
    reference, batch = (rows.gather(chosen, kinds) for chosen in (in_reference, in_batch))
    drift = detect_drift(reference, batch, settings.time)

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


def _reference(table: Table, rows: Rows, first: CheckedFile) -> pd.Series:
    """The rows that the champion learned from; without one, all that came earlier."""
    if crowning := History.load(table.history).crowning:
        learned = rows.from_files(set(crowning.files)) & rows.labelled
        if learned.sum() >= FEWEST_ROWS:
            return learned
    return rows.keys["part"] < rows.files.index(first)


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
