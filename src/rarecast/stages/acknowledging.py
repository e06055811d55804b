"""`rarecast ack`: the same incident raises no other alert."""

from rarecast.errors import SettingsError, suggestion
from rarecast.stages.reporting import write_report
from rarecast.stages.status import open_alerts
from rarecast.store.alerts import Monitoring
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Workspace


def acknowledge(workspace: Workspace, alert_id: str) -> None:
    for table in workspace.tables():
        if alert_id in [alert.id for alert in open_alerts(table)]:
            with locked(workspace, f"{table.name}.store"):
                monitoring = Monitoring.load(table.monitoring)
                next(a for a in monitoring.alerts if a.id == alert_id).state = "acknowledged"
                monitoring.save(table.monitoring)
                write_report(table)
            return
    known = [alert.id for table in workspace.tables() for alert in open_alerts(table)]
    raise SettingsError(f"There is no open alert {alert_id!r}. {suggestion(alert_id, known)}")
