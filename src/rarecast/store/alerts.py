"""Alerts, and what the monitor has judged. One file, so that the two cannot disagree."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from pydantic import BaseModel

from rarecast.store.manifest import OddityKind
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table
from rarecast.workspace.records import KeptTwice, now

log = logging.getLogger(__name__)

AlertKind = (
    Literal["drift", "score_drift", "performance", "silence", "failure", "quarantine", "removed"]
    | Literal["damage", "registry", "source"]
    | OddityKind
)
QUIET_BATCHES_TO_RESOLVE = 3


class Evidence(BaseModel):
    """Enough of a test to draw it again."""

    hashes: list[str]  # of the batch's files
    version: int | None  # the champion whose rows were the reference
    tested: int
    findings: list[dict[str, Any]]  # the drifted columns', worst first, and one more


class Alert(BaseModel):
    id: str
    kind: AlertKind
    message: str
    consequence: str = ""  # what the same incident has done to the scores
    columns: list[str] = []
    files: list[str] = []
    hashes: list[str] = []  # of a drift alert's files, whose names may be used again
    report: str | None = None
    state: Literal["open", "acknowledged", "resolved"] = "open"
    raised_at: str
    since: str | None = None  # when the first file that showed it came
    acknowledged_by: str | None = None
    acknowledged_at: str | None = None
    resolved_at: str | None = None
    subject: str = ""  # the file's hash, or the feed, version or job, that it is about
    quiet_batches: int = 0
    quiet_rows: int = 0
    is_slight: bool = False  # so that a few small batches could well miss it
    suspects: list[str] = []  # columns that moved with it, short of an alert
    stopped: list[str] = []  # those of its columns that have been dead or stuck
    evidence: Evidence | None = None
    failing: list[str] = []  # the DAGs in which a task must pass again to end its failure
    sent_to: list[str] = []  # Airflow connections

    def resolve(self) -> None:
        self.state, self.resolved_at = "resolved", now()

    def shown(self) -> dict[str, Any]:
        shown = self.model_dump(include={"id", "kind", "columns", "files", "report", "raised_at"})
        return shown | {"message": f"{self.message} {self.consequence}".strip()}


class Batch(BaseModel):
    """One test for drift."""

    files: list[str]
    hashes: list[str] = []
    rows: int
    judged_at: str
    columns: list[str]
    largest_shift: float | None = None


class Request(BaseModel):
    """The last time that a run asked for retraining or for approval."""

    at: str
    run: str
    subject: str = ""


class Monitoring(KeptTwice):
    FORMAT = 2

    alerts: list[Alert] = []
    batches: list[Batch] = []
    judged: list[str] = []  # hashes of files
    noted: list[str] = []  # hashes of files whose oddities have been raised
    held: dict[str, str] = {}  # the name of each stored file, by its hash, when last seen
    requests: dict[str, Request] = {}

    def raise_alert(self, table: str, kind: AlertKind, message: str) -> Alert:
        alert = Alert(
            id=f"{table}-{len(self.alerts) + 1}", kind=kind, message=message, raised_at=now()
        )
        self.alerts.append(alert)
        return alert

    def unresolved(self, kind: AlertKind) -> list[Alert]:
        return [alert for alert in self.alerts if alert.kind == kind and alert.state != "resolved"]

    def find(self, alert_id: str) -> Alert:
        return next(alert for alert in self.alerts if alert.id == alert_id)

    def keep(self, table: str, kind: AlertKind, troubles: dict[str, str]) -> None:
        """Leave one unresolved alert of this kind for each subject in `troubles`, and no other."""
        standing = {alert.subject: alert for alert in self.unresolved(kind)}
        for subject in standing.keys() - troubles.keys():
            standing[subject].resolve()
        for subject, message in troubles.items():
            if subject in standing:
                standing[subject].message = message
            else:
                alert = self.raise_alert(table, kind, message)
                alert.subject = subject
                log.info("alert %s: %s", alert.id, message)


@contextmanager
def changing_alerts(table: Table) -> Iterator[Monitoring]:
    """Do no slow work in the block: a person who acknowledges an alert waits for it."""
    with locked(table.workspace, f"{table.name}.alerts"):
        yield (monitoring := Monitoring.load(table.monitoring))
        monitoring.save(table.monitoring)


def keep_alert(table: Table, kind: AlertKind, subject: str, message: str | None) -> None:
    """Raise or reword the one alert on this subject or, with no message, resolve it."""

    def standing(monitoring: Monitoring) -> dict[str, str]:
        return {alert.subject: alert.message for alert in monitoring.unresolved(kind)}

    if standing(Monitoring.load(table.monitoring)).get(subject) != message:
        with changing_alerts(table) as monitoring:
            troubles = standing(monitoring) | {subject: message}
            monitoring.keep(table.name, kind, {key: text for key, text in troubles.items() if text})
