"""Alerts about files: quarantined, removed, or accepted with something odd about them."""

import logging
from typing import get_args

from rarecast.errors import counted
from rarecast.store.alerts import QUIET_BATCHES_TO_RESOLVE, Monitoring
from rarecast.store.manifest import CheckedFile, Oddity, OddityKind
from rarecast.workspace.paths import Table

log = logging.getLogger(__name__)


def keep_file_alerts(table: Table, monitoring: Monitoring, files: list[CheckedFile]) -> None:
    """`files` are the table's and its side tables'."""
    _quarantined(table, monitoring, files)
    _removed(table, monitoring, files)
    noted = set(monitoring.noted)
    for file in files:
        if file.refusal is None and file.hash not in noted:
            monitoring.noted.append(file.hash)
            _oddities(table, monitoring, file)
    _forgotten(table, monitoring, files)


def _forgotten(table: Table, monitoring: Monitoring, files: list[CheckedFile]) -> None:
    """Open for as long as any file holds them, even one that was seen before they went."""
    holding = {f.file: o.message for f in files for o in f.oddities if o.kind == "forgotten"}
    holding |= {
        f"{file.side}/{name}".removeprefix("/"): (
            f"It is {file.file} as it was before someone was forgotten, and is not stored. Run "
            "`rarecast forget` again to erase it."
        )
        for file in files
        for name in file.old_copies
    }
    for alert in monitoring.unresolved("forgotten"):
        if holding.keys().isdisjoint(alert.files):
            alert.resolve()
    listed = {name for alert in monitoring.unresolved("forgotten") for name in alert.files}
    for name in (name for name in holding if name not in listed):
        _join_incident(table, monitoring, name, "", Oddity(kind="forgotten", message=holding[name]))


def _quarantined(table: Table, monitoring: Monitoring, files: list[CheckedFile]) -> None:
    quarantined = {file.hash: file for file in files if file.refusal}
    for alert in monitoring.unresolved("quarantine"):
        if quarantined.pop(alert.subject, None) is None:
            alert.resolve()
    for file in quarantined.values():
        message = f"{file.file} is quarantined. {file.refusal}"
        alert = monitoring.raise_alert(table.name, "quarantine", message)
        alert.files, alert.subject = [file.file], file.hash


def _removed(table: Table, monitoring: Monitoring, files: list[CheckedFile]) -> None:
    present = {file.hash: file.file for file in files}
    for alert in monitoring.unresolved("removed"):
        if alert.subject in present:
            alert.resolve()
    for content, name in monitoring.held.items():
        # A side table's file is named from data/, and is still there when its join is taken out.
        if content in present or (
            name not in present.values() and (table.data.parent / name).is_file()
        ):
            continue
        fate = "was overwritten in" if name in present.values() else "has left"
        message = (
            f"{name} {fate} data/, and its earlier rows are no longer stored. If that is a "
            "mistake, put it back."
        )
        alert = monitoring.raise_alert(table.name, "removed", message)
        alert.files, alert.subject = [name], content
        log.info("alert %s: %s", alert.id, message)
    monitoring.held = {file.hash: file.file for file in files if file.refusal is None}


def _oddities(table: Table, monitoring: Monitoring, file: CheckedFile) -> None:
    """One incident of each kind is one alert, until a few files in a row are without it."""
    drifting = {name for alert in monitoring.unresolved("drift") for name in alert.columns}
    found = {
        oddity.kind: oddity
        for oddity in file.oddities
        if oddity.kind != "range" or not drifting.issuperset(oddity.columns)
    }
    for kind in (kind for kind in get_args(OddityKind) if kind != "forgotten"):
        if kind in found:
            _join_incident(table, monitoring, file.file, file.side, found[kind])
        elif not file.labels_only:
            for alert in monitoring.unresolved(kind):
                alert.quiet_batches += alert.subject == file.side
                if alert.quiet_batches >= QUIET_BATCHES_TO_RESOLVE:
                    alert.resolve()


def _join_incident(
    table: Table, monitoring: Monitoring, name: str, side: str, oddity: Oddity
) -> None:
    # What was acknowledged covers no further column.
    incidents = [
        alert
        for alert in monitoring.unresolved(oddity.kind)
        if alert.subject == side
        and (alert.state == "open" or set(oddity.columns) <= set(alert.columns))
    ]
    alert = incidents[-1] if incidents else monitoring.raise_alert(table.name, oddity.kind, "")
    also = f" The same kind of thing was found in {counted(len(alert.files), 'earlier file')}."
    alert.message = f"{name}: {oddity.message}{also * bool(alert.files)}"
    alert.files.append(name)
    alert.columns = list(dict.fromkeys([*alert.columns, *oddity.columns]))
    alert.subject, alert.quiet_batches = side, 0
    if not incidents:
        log.info("alert %s: %s", alert.id, alert.message)
