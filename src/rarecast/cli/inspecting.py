"""Commands that say how things stand."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer, echo

from rarecast.cli import options
from rarecast.errors import counted, listing
from rarecast.reports.wording import describe_figure, describe_outcome
from rarecast.workspace.paths import Table, Workspace

commands = Typer()
_NOTES_SHOWN, _COLUMNS_SHOWN = 3, 20


@commands.command()
def status(
    name: options.AnyTable = None,
    as_json: Annotated[bool, Option("--json", help="An object, or a list for all tables.")] = False,
    check: Annotated[
        bool, Option("--check", help="Exit 1 if a run is overdue or an alert is open.")
    ] = False,
) -> None:
    """Each table's champion, last decision, quarantined files and open alerts."""
    from rarecast.stages.status import table_status

    tables = Workspace.find().tables(name)
    if check:
        _check(tables, as_json)
    elif as_json:
        states = [table_status(table) for table in tables]
        echo(json.dumps(states[0] if name else states, indent=2))
    elif tables:
        show_status(tables)
    else:
        echo("There are no tables yet. Add one: rarecast add TABLE FILE --label COL")


def _check(tables: list[Table], as_json: bool) -> None:
    from rarecast.stages.health import troubles

    found = {table.name: troubles(table) for table in tables}
    lines = [f"{name}: {text}" for name, texts in found.items() for text in texts or ["ok"]]
    echo(json.dumps(found, indent=2) if as_json else "\n".join(lines))
    raise Exit(int(any(found.values())))


def show_status(tables: list[Table]) -> None:
    from rarecast.stages.status import table_status

    echo("\n\n".join("\n".join(_status_lines(table_status(table))) for table in tables))


def _status_lines(state: dict[str, Any]) -> list[str]:
    champion, decision = state["champion"], state["decision"]
    if not state["rows"] and not decision and not state["quarantined"]:
        return [f"{state['table']}: nothing is stored yet. Run: dvc repro"]
    facts = [
        (
            "champion",
            f"version {champion['version']}, {describe_figure(champion)}" if champion else "none",
        )
    ]
    if champion and champion["outdated"]:
        facts.append(
            ("note", "The label or columns have changed, so that figure no longer counts.")
        )
    if decision and not (decision["outcome"] == "promoted" and decision["version"] == 1):
        facts.append(("decision", f"{describe_outcome(decision)}. {decision['reason']}"))
    if state["waiting"] and state["waiting"] != decision["version"]:
        facts.append(("waiting", f"rarecast promote {state['table']} {state['waiting']}"))
    facts += [("quarantined", f"{file['file']}: {file['reason']}") for file in state["quarantined"]]
    facts += [("note", f"{n['file']}: {n['note']}") for n in state["notes"][-_NOTES_SHOWN:]]
    facts += [
        ("override", f"{file['file']}, by {file['by']} at {file['at']}. {file['reason']}".strip())
        for file in state["overrides"][-_NOTES_SHOWN:]
    ]
    if waiting := state["waiting_labels"]:
        facts.append(("note", f"{counted(waiting, 'late label')} with no stored row of that id"))
    facts += [
        ("alert", f"{alert['id']}: {alert['message']}")
        for alert in state["alerts"]
        if alert["kind"] != "quarantine"
    ]
    if state["report"]:
        facts.append(("report", state["report"]))
    counts = [counted(state["rows"], "row"), counted(state["events"], "event")]
    if state["immature"]:
        counts.append(f"{state['immature']:,} not yet learned from")
    if state["corrections"]:
        counts.append(counted(state["corrections"], "correction"))
    heading = f"{state['table']}: {', '.join(counts)}"
    return [heading, *(f"  {key:<12}{text}" for key, text in facts)]


@commands.command()
def alerts(name: options.AnyTable = None) -> None:
    """The open alerts."""
    from rarecast.stages.status import open_alerts

    found = [alert for table in Workspace.find().tables(name) for alert in open_alerts(table)]
    for alert in found:
        report = f" Report: {alert.report}" if alert.report else ""
        echo(f"{alert.id}  {alert.kind}  {alert.raised_at}\n  {alert.shown()['message']}{report}")
    if not found:
        echo("There are no open alerts.")


@commands.command()
def drift(
    name: options.TableName,
    file: Annotated[
        str | None, Argument(metavar="[FILE]", help="A stored file; by default, the latest batch.")
    ] = None,
    out: Annotated[Path | None, Option("--out", "-o", metavar="OUT.html", help="The page.")] = None,
) -> None:
    """Test a batch against the champion's rows, and draw the report. It raises no alert."""
    from rarecast.stages.drift_pages import report_drift

    table = Workspace.find().table(name)
    options.check_output(page := out or table.drift_pages / "requested.html")
    files, found = report_drift(table, file, page)
    echo(
        f"{len(found.columns):,} of {counted(found.tested, 'column')} drifted in {listing(files)}."
    )
    for finding in found.findings[: min(len(found.columns), _COLUMNS_SHOWN)]:
        echo(f"  {finding.column!r} {finding.detail}")
    echo(f"Report: {out or table.shown(page)}")


@commands.command()
def ack(
    alert: Annotated[str, Argument(metavar="ALERT", help="An id from `rarecast alerts`.")],
) -> None:
    """Acknowledge an alert. The same incident raises no other."""
    from rarecast.stages.acknowledging import acknowledge

    acknowledge(Workspace.find(), alert)
    echo(f"Acknowledged {alert}.")
