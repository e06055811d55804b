"""Serves the rarecast page and the reports. A table's go with the rights to its nightly DAG."""

from contextlib import suppress
from typing import Any, Literal

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.resource_details import DagDetails
from airflow.api_fastapi.core_api.security import GetUserDep, requires_authenticated
from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.responses import FileResponse, HTMLResponse, RedirectResponse, Response

from rarecast.airflow.configuration import PREFIX, path_of, report_page, served_workspace
from rarecast.errors import RarecastError, SettingsError
from rarecast.reports.pages import render_page
from rarecast.stages.acknowledging import acknowledge
from rarecast.stages.health import overdue
from rarecast.stages.reporting import summary
from rarecast.store.alerts import Monitoring
from rarecast.workspace.paths import Table

# Airflow leaves a plugin's routes open to all.
app = FastAPI(dependencies=[Depends(requires_authenticated())], openapi_url=None)

_NO_SCRIPTS = {"Content-Security-Policy": "script-src 'none'", "Cache-Control": "no-store"}
# Evidently's page needs its scripts, but not the session of whoever reads it.
_SANDBOXED = _NO_SCRIPTS | {"Content-Security-Policy": "sandbox allow-scripts allow-downloads"}


@app.get("/")
def overview(user: GetUserDep) -> Response:
    tables = [table for table in served_workspace().tables() if _may(user, "GET", table)]
    states = [_state(table, user) for table in tables]
    page = render_page("console", tables=states, reports="reports/")
    return HTMLResponse(page, headers=_NO_SCRIPTS)


@app.get("/reports/index.html")
def all_tables() -> Response:
    return RedirectResponse(path_of(f"{PREFIX}/"))


@app.get("/reports/{name}/{page:path}")
def report(name: str, page: str, user: GetUserDep) -> Response:
    table = _table(name, user, "GET")
    path = (table.reports / page).resolve()
    if not (path.is_relative_to(table.reports.resolve()) and path.is_file()):
        raise HTTPException(404, "There is no such report yet. The table's next run writes it.")
    is_drift = path.is_relative_to(table.drift_pages.resolve())
    return FileResponse(path, headers=_SANDBOXED if is_drift else _NO_SCRIPTS)


@app.post("/alerts/{alert}/acknowledge")
def acknowledge_alert(alert: str, request: Request, user: GetUserDep) -> Response:
    # The login's cookie also goes with forms from other ports of this host.
    if request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
        raise HTTPException(403, "Acknowledge alerts on the rarecast page itself.")
    table = _table(alert.rpartition("-")[0], user, "PUT")
    with suppress(SettingsError):  # Someone else was quicker.
        acknowledge(table.workspace, alert, user.get_name())
    return RedirectResponse(path_of(f"{PREFIX}/"), status_code=303)


@app.exception_handler(HTTPException)
def _refusal(request: Request, error: HTTPException) -> Response:
    """Most who meet one have followed a link in a mail before logging in."""
    login = get_auth_manager().get_url_login() if error.status_code in (401, 403) else None
    page = render_page("refusal", reason=error.detail, login=login, back=request.url.path)
    return HTMLResponse(page, error.status_code, _NO_SCRIPTS)


@app.exception_handler(RarecastError)
def _fault(request: Request, error: RarecastError) -> Response:
    return _refusal(request, HTTPException(500, str(error)))


def _may(user: Any, method: Literal["GET", "PUT"], table: Table) -> bool:
    details = DagDetails(id=f"nightly_{table.name}")
    return bool(get_auth_manager().is_authorized_dag(method=method, details=details, user=user))


def _table(name: str, user: Any, method: Literal["GET", "PUT"]) -> Table:
    table = next((table for table in served_workspace().tables() if table.name == name), None)
    if table is None:
        raise HTTPException(404, "There is no such table.")
    if not _may(user, method, table):
        right = "read" if method == "GET" else "edit"
        raise HTTPException(403, f"That needs the right to {right} the DAG nightly_{name}.")
    return table


def _state(table: Table, user: Any) -> dict[str, Any]:
    state: dict[str, Any] = summary(table) | {"incidents": [], "overdue": []}
    if "damaged" not in state:
        state["may_acknowledge"] = _may(user, "PUT", table)
        state["incidents"] = [
            alert.model_dump()
            | alert.shown()
            | {"link": path_of(report_page(table, alert.shown()))}
            for alert in reversed(Monitoring.load(table.monitoring).alerts)
            if alert.state != "resolved"
        ]
        with suppress(RarecastError):  # A broken file has its own alert.
            state["overdue"] = overdue(table) if table.pulse("nightly").exists() else []
    return state
