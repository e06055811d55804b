"""A table's state, from the store's small files alone, so that it answers at once."""

from typing import Any

from rarecast.errors import SettingsError, suggestion
from rarecast.registry.history import CARD, Card, History
from rarecast.store.alerts import Alert, Monitoring
from rarecast.store.manifest import Contents, checked_files
from rarecast.store.scores import ScoreLog
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table, Workspace

_ALERT_FIELDS = {"id", "kind", "message", "columns", "files", "report", "raised_at"}


def table_status(table: Table) -> dict[str, Any]:
    contents, files = Contents.load(table.contents), checked_files(table)
    accepted = [file for file in files if file.refusal is None]
    history = History.load(table.history)
    champion = decision = None
    if history.champion is not None:
        card = Card.of(table.model(history.champion))
        figure = card.evaluation["overall"]
        champion = {
            "version": history.champion,
            **{key: figure[key] for key in ("auprc", "auprc_interval", "chance_auprc", "events")},
            "threshold": card.threshold,
            "augmentation": card.augmentation,
        }
    if history.decisions:
        decision = history.decisions[-1].model_dump(exclude={"challenger", "files"})
    return {
        "table": table.name,
        "rows": contents.rows,
        "labelled": contents.labelled,
        "events": contents.events,
        "immature": contents.immature,
        "corrections": contents.corrections,
        "waiting_labels": contents.waiting_labels,
        "champion": champion,
        "decision": decision,
        "quarantined": [{"file": f.file, "reason": f.refusal} for f in files if f.refusal],
        "overrides": [{"file": f.file} | f.override.model_dump() for f in accepted if f.override],
        "notes": [{"file": f.file, "note": note} for f in accepted for note in f.notes],
        "alerts": [alert.model_dump(include=_ALERT_FIELDS) for alert in open_alerts(table)],
        "report": table.shown(table.report) if table.report.exists() else None,
    }


def open_alerts(table: Table) -> list[Alert]:
    return [alert for alert in Monitoring.load(table.monitoring).alerts if alert.state == "open"]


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


def write_report(table: Table) -> None:
    """The champion's page; while there is none, that of the challenger that was refused."""
    from rarecast.reports.pages import write_table_page

    history = History.load(table.history)
    folder = table.challenger if history.champion is None else table.model(history.champion)
    card = Card.of(folder) if (folder / CARD).exists() else None
    write_table_page(
        table.report,
        status=table_status(table),
        model=card.model_dump() if card and not card.untrained else None,
        decisions=[decision.model_dump() for decision in history.decisions],
        batches=[batch.model_dump() for batch in Monitoring.load(table.monitoring).batches],
        scored=[file.model_dump() for file in ScoreLog.load(table.score_log).files],
    )
