"""`rarecast ack`, and the button in Airflow: the same incident raises no other alert."""

from rarecast.errors import SettingsError, suggestion
from rarecast.stages.reporting import write_report
from rarecast.stages.status import open_alerts
from rarecast.store.alerts import changing_alerts
from rarecast.workspace.paths import Table, Workspace
from rarecast.workspace.records import actor, now


def table_of(workspace: Workspace, alert_id: str) -> Table:
    tables = workspace.tables()
    for table in (table for table in tables if table.name == alert_id.rpartition("-")[0]):
        if alert_id in [alert.id for alert in open_alerts(table)]:
            return table
    known = [alert.id for table in tables for alert in open_alerts(table)]
    raise SettingsError(f"There is no open alert {alert_id!r}. {suggestion(alert_id, known)}")


def acknowledge(workspace: Workspace, alert_id: str, by: str | None = None) -> None:
    table = table_of(workspace, alert_id)
    with changing_alerts(table) as monitoring:
        if (alert := monitoring.find(alert_id)).state == "open":
            alert.state = "acknowledged"
            alert.acknowledged_by, alert.acknowledged_at = by or actor(), now()
            # Someone has said that the file is meant to be gone, and nothing else would end this.
            if alert.kind == "removed":
                alert.resolve()
    write_report(table)
