"""Sends each alert once to each of a table's connections, through Airflow's notifiers."""

import html
import logging
from contextlib import suppress
from typing import Any, TypedDict

from airflow.sdk import BaseNotifier, Connection, Context
from airflow.sdk.exceptions import (
    AirflowFailException,
    AirflowNotFoundException,
    AirflowTaskTimeout,
)

from rarecast.airflow.configuration import address_of, report_page
from rarecast.airflow.markdown import as_note
from rarecast.errors import RarecastError, SettingsError, counted, listing
from rarecast.stages.reporting import write_report
from rarecast.stages.status import open_alerts
from rarecast.store.alerts import Alert, Monitoring, changing_alerts
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table
from rarecast.workspace.routine import Routine

log = logging.getLogger(__name__)

# For a table that names none, whichever of these exist.
_DEFAULTS = ("rarecast_mail", "rarecast_slack", "rarecast_webhook")
_SECONDS_TO_ANSWER = 30
_MOST_LISTED = 20


class Item(TypedDict):
    id: str | None
    kind: str
    message: str
    url: str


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
                if not _send(table, name, are_named, items, context):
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
            _send(table, name, are_named, [item], context)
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


def _send(table: Table, name: str, must_exist: bool, items: list[Item], context: Context) -> bool:
    try:
        connection = Connection.get(name)
    except AirflowNotFoundException:
        if not must_exist:
            return False
        raise SettingsError(
            f"notify names {name!r}, which is no Airflow connection. Add it."
        ) from None
    notifier = _notifier(connection, table.name, items)
    try:
        # Calling the notifier itself would render users' text as a template, and hide failures.
        notifier.notify(context)
    except Exception as error:
        # Its own message may hold the webhook's address, which is a secret.
        raise RarecastError(
            f"Nothing could be sent to {name!r} ({type(error).__name__}). Check that connection."
        ) from None
    return True


def _notifier(connection: Connection, table: str, items: list[Item]) -> BaseNotifier:
    name, kinds = (
        connection.conn_id,
        dict.fromkeys(item["kind"].replace("_", " ") for item in items),
    )
    subject = f"rarecast: {', '.join(kinds)} in {table}"
    listed, rest = items[:_MOST_LISTED], items[_MOST_LISTED:]
    more = [f"And {counted(len(rest), 'more alert')}."] if rest else []
    if connection.conn_type == "smtp":
        from airflow.providers.smtp.notifications.smtp import SmtpNotifier

        if not (recipients := connection.extra_dejson.get("to")):
            raise SettingsError(f'{name!r} has no recipients. List them under "to" in its extra.')
        lines = [
            f'{html.escape(i["message"])} <a href="{html.escape(i["url"])}">Open</a>'
            for i in listed
        ]
        body = "".join(f"<p>{line}</p>" for line in (*lines, *more))
        return SmtpNotifier(recipients, subject=subject, html_content=body, smtp_conn_id=name)
    if connection.conn_type == "slackwebhook":
        from airflow.providers.slack.notifications.slack_webhook import SlackWebhookNotifier

        lines = [f"{html.escape(i['message'], quote=False)} <{i['url']}|Open>" for i in listed]
        text = "\n".join([subject, *lines, *more])
        return SlackWebhookNotifier(slack_webhook_conn_id=name, text=text, unfurl_links=False)
    if connection.conn_type in ("http", "https"):
        from airflow.providers.http.notifications.http import HttpNotifier

        content: dict[str, Any] = {"text": subject, "table": table, "alerts": items}
        options = {"timeout": _SECONDS_TO_ANSWER}
        return HttpNotifier(http_conn_id=name, json=content, extra_options=options)
    raise SettingsError(
        f"{name!r} is a connection of type {connection.conn_type!r}. Choose from "
        f"{listing(['smtp', 'slackwebhook', 'http'])}."
    )
