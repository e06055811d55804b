"""What rarecast reads of Airflow's settings, and the addresses that follow from them."""

from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from airflow.sdk.configuration import conf

from rarecast.workspace.paths import Table, Workspace

PREFIX = "/rarecast"


def setting(name: str) -> str | None:
    """From the [rarecast] section, or AIRFLOW__RARECAST__<NAME>."""
    return conf.get("rarecast", name, fallback=None) or None


def served_workspace() -> Workspace:
    """By default, the one whose dags/ Airflow reads."""
    named = setting("workspace")
    return Workspace(Path(named) if named else Path(str(conf.get("core", "dags_folder"))).parent)


def path_of(page: str) -> str:
    """For pages of the UI, which work under whatever name the server was reached by."""
    return urlsplit(address_of(page)).path


def address_of(page: str) -> str:
    local = f"http://localhost:{conf.getint('api', 'port')}"
    return (conf.get("api", "base_url", fallback=None) or local).rstrip("/") + page


def report_page(table: Table, alert: dict[str, Any] | None = None) -> str:
    """An alert's own report, or else the table's, or else the page of all tables."""
    report = (alert and alert["report"]) or table.shown(table.report)
    return f"{PREFIX}/{quote(report) if (table.workspace.root / report).exists() else ''}"
