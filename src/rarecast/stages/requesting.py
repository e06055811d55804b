"""Whether a run should ask for retraining or approval. A retry of that run gets the same answer."""

from datetime import datetime, timedelta

from rarecast.registry.history import History
from rarecast.store.alerts import Alert, Monitoring, Request, changing_alerts
from rarecast.store.manifest import Checked, Contents
from rarecast.workspace.paths import Table

ANSWER_WITHIN = timedelta(days=7)


def request_retraining(table: Table, run: str, when: datetime, cooldown: timedelta) -> list[Alert]:
    """The alerts that call for it: those with files or late labels that no training has had."""
    trained = set(Contents.load(table.contents).hashes)
    unseen = [file for file in Checked.load(table.checked).accepted if file.hash not in trained]
    names = {file.file for file in unseen}
    with changing_alerts(table) as monitoring:
        alerts = [*monitoring.unresolved("drift"), *monitoring.unresolved("score_drift")]
        if not any(file.labels_only for file in unseen):
            alerts = [alert for alert in alerts if not names.isdisjoint(alert.files)]
        if any(file.has_labels for file in unseen):
            alerts += monitoring.unresolved("performance")
        request = Request(at=when.isoformat(), run=run)
        return alerts if alerts and _may_ask(monitoring, "retraining", request, cooldown) else []


def request_approval(table: Table, run: str, when: datetime) -> int | None:
    """The version that waits, unless a request for it still stands."""
    if (waiting := History.load(table.history).waiting) is None:
        return None
    request = Request(at=when.isoformat(), run=run, subject=str(waiting.version))
    with changing_alerts(table) as monitoring:
        return waiting.version if _may_ask(monitoring, "approval", request, ANSWER_WITHIN) else None


def _may_ask(monitoring: Monitoring, what: str, request: Request, pause: timedelta) -> bool:
    last = monitoring.requests.get(what)
    if last and last.subject == request.subject and last.run != request.run:
        waited = datetime.fromisoformat(request.at) - datetime.fromisoformat(last.at)
        if waited < pause:
            return False
    monitoring.requests[what] = request
    return True
