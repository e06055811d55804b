"""Who has been told of what: each alert and failure goes once to each of a table's connections."""

import logging
from contextlib import suppress

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowFailException, AirflowTaskTimeout

from rarecast.airflow.channels import Item, send
from rarecast.airflow.configuration import address_of, report_page
from rarecast.airflow.markdown import as_note
from rarecast.errors import RarecastError, SettingsError
from rarecast.stages.reporting import write_report
from rarecast.stages.status import open_alerts
from rarecast.store.alerts import Alert, Monitoring, changing_alerts
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table
from rarecast.workspace.routine import Routine

log = logging.getLogger(__name__)

# For a table that names none, whichever of these exist.
_DEFAULTS = ("rarecast_mail", "rarecast_slack", "rarecast_webhook")


def send_alerts(table: Table, context: Context) -> bool:
    """Whether any went out. A connection that is down stops no other, and gets them later."""
    sent, failures = False, []
    with locked(table.workspace, f"{table.name}.notify"):
        names, are_named = _connection_names(table)
        for name in names:
            if not (alerts := [a.shown() for a in open_alerts(table) if name not in a.sent_to]):
                continue
            items = [
                Item(
                    id=alert["id"],
                    kind=alert["kind"],
                    message=alert["message"],
                    url=address_of(report_page(table, alert)),
                )
                for alert in alerts
            ]
            try:
                if not send(table.name, name, are_named, items, context):
                    continue
            except RarecastError as error:
                failures.append(error)
                continue
            with changing_alerts(table) as monitoring:
                for alert in alerts:
                    monitoring.find(alert["id"]).sent_to.append(name)
            sent = True
    if failures:
        raise type(failures[0])(" ".join(map(str, failures)))
    return sent


def send_request(table: Table, item: Item, context: Context) -> None:
    """The request stands in the UI, whether or not word of it gets out."""
    names, are_named = _connection_names(table)
    for name in names:
        try:
            send(table.name, name, are_named, [item], context)
        except RarecastError as error:
            log.warning("%s", error)


def report_failure(table: Table, context: Context) -> None:
    """After a task's last try. It is one alert, however many runs fail before it is mended."""
    task, error = context["ti"], context.get("exception")
    if isinstance(error, AirflowTaskTimeout):
        cause = "It ran past the table's time_limit. Raise that, or set model.time_budget."
    elif isinstance(error, RarecastError | AirflowFailException):
        cause = str(error)
    else:
        cause = "Its log in Airflow says why."
    message = f"The {task.task_id} task of {task.dag_id} failed. {cause}"
    # The night and the watch run a stage by different means, but share settings and connections.
    is_shared = isinstance(error, AirflowFailException) or task.task_id == "notify"
    _keep_failure(table, task.task_id, message, [] if is_shared else [task.dag_id])
    with suppress(RarecastError):
        send_alerts(table, context)
    # Where the task was killed, this runs in the DAG processor, which can write no note.
    if hasattr(task, "update_dagrun_note"):
        task.update_dagrun_note(as_note(message))


def note_recovery(table: Table, dag_id: str, task_id: str) -> None:
    if _failure(Monitoring.load(table.monitoring), task_id) is None:
        return
    with changing_alerts(table) as monitoring:
        if alert := _failure(monitoring, task_id):
            alert.failing = [name for name in alert.failing if name != dag_id]
            if not alert.failing:
                alert.resolve()
    _show(table)


def _failure(monitoring: Monitoring, task_id: str) -> Alert | None:
    return next((a for a in monitoring.unresolved("failure") if a.subject == task_id), None)


def _keep_failure(table: Table, task_id: str, message: str, dag_ids: list[str]) -> None:
    with changing_alerts(table) as monitoring:
        alert = _failure(monitoring, task_id) or monitoring.raise_alert(table.name, "failure", "")
        alert.subject, alert.message = task_id, message
        alert.failing = sorted({*alert.failing, *dag_ids})
    _show(table)


def _show(table: Table) -> None:
    with suppress(RarecastError):  # The failure may be that the store cannot be read.
        write_report(table)


def _connection_names(table: Table) -> tuple[list[str], bool]:
    """And whether the table names them. Word of a broken file goes to the default ones."""
    with suppress(SettingsError):
        if (named := Routine.read(table.settings).notify) is not None:
            return named, True
    return list(_DEFAULTS), False
