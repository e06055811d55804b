"""Alerts, and what the monitor has judged. One file, so that the two cannot disagree."""

from typing import Literal

from pydantic import BaseModel

from rarecast.store.manifest import OddityKind
from rarecast.workspace.records import Record, now

AlertKind = Literal["drift", "quarantine", "removed"] | OddityKind
QUIET_BATCHES_TO_RESOLVE = 3


class Alert(BaseModel):
    id: str
    kind: AlertKind
    message: str
    columns: list[str] = []
    files: list[str] = []
    report: str | None = None
    state: Literal["open", "acknowledged", "resolved"] = "open"
    raised_at: str
    subject: str = ""  # the hash of the file, or the name of the side table, that it is about
    quiet_batches: int = 0


class Batch(BaseModel):
    """One test for drift."""

    files: list[str]
    rows: int
    judged_at: str
    columns: list[str]


class Monitoring(Record):
    alerts: list[Alert] = []
    batches: list[Batch] = []
    judged: list[str] = []  # hashes of files
    noted: list[str] = []  # hashes of files whose oddities have been raised
    held: dict[str, str] = {}  # the name of each stored file, by its hash, when last seen

    def raise_alert(self, table: str, kind: AlertKind, message: str) -> Alert:
        alert = Alert(
            id=f"{table}-{len(self.alerts) + 1}", kind=kind, message=message, raised_at=now()
        )
        self.alerts.append(alert)
        return alert

    def unresolved(self, kind: AlertKind) -> list[Alert]:
        return [alert for alert in self.alerts if alert.kind == kind and alert.state != "resolved"]
