"""Makes incidents of the drift tests: one alert for each."""

import logging
from dataclasses import asdict

from rarecast.drift.detection import Finding
from rarecast.errors import counted, listing
from rarecast.stages.input_drift import WINDOW_ROWS, Tested
from rarecast.store.alerts import (
    QUIET_BATCHES_TO_RESOLVE,
    Alert,
    Evidence,
    Monitoring,
)
from rarecast.store.manifest import CheckedFile
from rarecast.workspace.paths import Table
from rarecast.workspace.records import spoken

log = logging.getLogger(__name__)

_COLUMNS_DESCRIBED = 3
# The share of the scores' variance above which a column is worth a mention.
_MATTERS = 0.01
# Any batch shows a shift of this size.
_GROSS = 0.5
_STOPPED = ("dead", "stuck")


def keep_drift_alerts(table: Table, monitoring: Monitoring, test: Tested) -> None:
    monitoring.batches.append(test.batch)
    drifted, names = test.drift.columns, [file.file for file in test.files]
    hashes = [file.hash for file in test.files]
    suspects = [f.column for f in test.drift.findings if f.suspect and not f.drifted]
    going_on = []
    for alert in monitoring.unresolved("drift"):
        if set(alert.columns).isdisjoint(test.moving):
            alert.quiet_batches += 1
            alert.quiet_rows += test.batch.rows
            would_show = alert.quiet_rows >= WINDOW_ROWS or not alert.is_slight
            if alert.quiet_batches >= QUIET_BATCHES_TO_RESOLVE and would_show:
                alert.resolve()
        else:
            alert.quiet_batches = alert.quiet_rows = 0
            alert.files = list(dict.fromkeys([*alert.files, *names]))
            alert.hashes = list(dict.fromkeys([*alert.hashes, *hashes]))
            going_on.append(alert)

    fresh = set(drifted).difference(*(alert.columns for alert in going_on))
    # A sensor that had shifted and now stops is news.
    stopped = {f.column for f in test.drift.findings if f.drifted and f.change in _STOPPED}
    stopped = stopped.difference(*(alert.stopped for alert in going_on))
    fresh |= stopped
    if not fresh:
        said = "%s has drifted as an earlier alert describes" if drifted else "no drift in %s"
        log.info(said, listing(test.batch.files))
        return
    # What was acknowledged covers no further column, unless that was moving from the start.
    covering = (a for a in going_on if a.state == "open" or fresh <= set(a.suspects) - stopped)
    incident = next(covering, None)
    if incident is None:
        incident = monitoring.raise_alert(table.name, "drift", "")
        incident.files, incident.since = names, test.files[0].admission.at
        incident.suspects, incident.hashes = suspects, hashes
    incident.stopped += sorted(stopped)
    own = fresh.union(incident.columns)
    findings = [finding for finding in test.drift.findings if finding.drifted]
    incident.columns = list(dict.fromkeys([*filter(own.__contains__, drifted), *incident.columns]))
    incident.is_slight = all(f.effect < _GROSS for f in findings if f.column in own)
    incident.message = _message(incident, [f for f in findings if f.column in own], test)
    incident.report, incident.evidence = (
        None,
        Evidence(
            hashes=hashes,
            version=test.version,
            tested=test.drift.tested,
            findings=[asdict(finding) for finding in test.drift.findings[: len(findings) + 1]],
        ),
    )
    log.info("alert %s: %s", incident.id, incident.message)


def resolve_withdrawn(monitoring: Monitoring, files: list[CheckedFile]) -> None:
    """An incident ends with the last of its files. One that is put back is tested again."""
    stored = {file.hash for file in files if file.refusal is None}
    for alert in monitoring.unresolved("drift"):
        if (gone := set(alert.hashes)) and stored.isdisjoint(gone):
            alert.resolve()
            monitoring.judged = [content for content in monitoring.judged if content not in gone]


def _message(alert: Alert, findings: list[Finding], test: Tested) -> str:
    count, described = len(alert.columns), findings[:_COLUMNS_DESCRIBED]
    changes = "; ".join(f"{finding.column!r} {finding.detail}" for finding in described)
    rest = f"; and {count - len(described):,} more" if count > len(described) else ""
    relied = [name for name in alert.columns if test.reliance.get(name, 0) >= _MATTERS]
    reliance = f"relies on {listing(relied, 3)}" if relied else "makes little use of what moved"
    return (
        f"{counted(count, 'column')} drifted, since {alert.files[0]!r} came at "
        f"{spoken(alert.since or alert.raised_at)}: {changes}{rest}. "
        f"{f'The champion {reliance}. ' * bool(test.reliance)}"
        "Check the source; if the change is real, send labelled rows from after it."
    )
