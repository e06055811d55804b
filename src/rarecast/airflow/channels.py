"""One message to one Airflow connection: a mail, a post in Slack, or a call of a webhook."""

import html
from typing import Any, TypedDict

from airflow.sdk import BaseNotifier, Connection, Context
from airflow.sdk.exceptions import AirflowNotFoundException

from rarecast.errors import RarecastError, SettingsError, counted, listing

_SECONDS_TO_ANSWER = 30
_MOST_LISTED = 20


class Item(TypedDict):
    id: str | None
    kind: str
    message: str
    url: str


def send(table: str, name: str, must_exist: bool, items: list[Item], context: Context) -> bool:
    try:
        connection = Connection.get(name)
    except AirflowNotFoundException:
        if not must_exist:
            return False
        raise SettingsError(
            f"notify names {name!r}, which is no Airflow connection. Add it."
        ) from None
    notifier = _notifier(connection, table, items)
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
    name = connection.conn_id
    kinds = dict.fromkeys(item["kind"].replace("_", " ") for item in items)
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
