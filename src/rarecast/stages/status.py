"""A table's state, from the store's small files alone, so that it answers at once."""

from typing import Any

from rarecast.registry.history import Card, History
from rarecast.store.alerts import Alert, Monitoring
from rarecast.store.manifest import Contents, checked_files
from rarecast.store.performance import Performance
from rarecast.workspace.paths import Table


def table_status(table: Table) -> dict[str, Any]:
    contents, files = Contents.load(table.contents), checked_files(table)
    accepted = [file for file in files if file.refusal is None]
    history, monitoring = History.load(table.history), Monitoring.load(table.monitoring)
    batches = monitoring.batches
    stalled = [
        {"file": file.file, "note": "No label matures while an earlier label file is quarantined."}
        for file in accepted
        if contents.immature and file.behind_quarantine and file.has_labels
    ]
    champion = decision = None
    if history.champion is not None:
        card = Card.of(table.model(history.champion))
        figure = card.evaluation["overall"]
        champion = {
            "version": history.champion,
            **{key: figure[key] for key in ("auprc", "auprc_interval", "chance_auprc", "events")},
            "baseline_auprc": card.baseline and card.baseline["auprc"],
            "outdated": history.is_outdated,
            "threshold": card.threshold,
            "augmentation": card.augmentation,
        }
    if history.decisions:
        decision = history.decisions[-1].shown()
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
        "waiting": history.waiting and history.waiting.version,
        "quarantined": [{"file": f.file, "reason": f.refusal} for f in files if f.refusal],
        "overrides": [{"file": f.file} | f.override.model_dump() for f in accepted if f.override],
        "notes": [{"file": f.file, "note": note} for f in accepted for note in f.notes]
        + stalled[-1:],
        "alerts": [alert.shown() for alert in monitoring.alerts if alert.state == "open"],
        "monitoring": {
            "inputs": batches[-1].model_dump(exclude={"hashes"}) if batches else None,
            **Performance.load(table.performance).model_dump(exclude={"outcomes"}),
        },
        "report": table.shown(table.report) if table.report.exists() else None,
    }


def open_alerts(table: Table) -> list[Alert]:
    return [alert for alert in Monitoring.load(table.monitoring).alerts if alert.state == "open"]
