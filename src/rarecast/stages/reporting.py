"""Gathers what a table's page and the index of all tables show."""

from typing import Any

from rarecast.errors import RarecastError
from rarecast.registry.history import CARD, Card, History
from rarecast.stages.status import table_status
from rarecast.store.alerts import Monitoring
from rarecast.store.manifest import checked_files
from rarecast.store.performance import Performance
from rarecast.store.scores import ScoreLog
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table


def write_report(table: Table) -> None:
    """The champion's page; while there is none, that of the challenger that was refused."""
    from rarecast.reports.pages import write_page

    # Of two writers, the later one must also have read later.
    with locked(table.workspace, "reports"):
        history, monitoring = History.load(table.history), Monitoring.load(table.monitoring)
        status = table_status(table) | {"report": table.shown(table.report)}
        folder = table.challenger if history.champion is None else table.model(history.champion)
        card = Card.of(folder) if (folder / CARD).exists() else None
        is_undecided = history.champion is None and any(
            d.outcome == "undecided" for d in history.decisions[-1:]
        )
        write_page(
            table.report,
            "table",
            status=status,
            model=card.model_dump() if card and not (card.untrained or is_undecided) else None,
            crowning=history.crowning and history.crowning.shown(),
            decisions=[decision.shown() for decision in history.decisions],
            batches=monitoring.batches,
            incidents=monitoring.alerts,
            outcomes=list(Performance.load(table.performance).outcomes.values()),
            scored=ScoreLog.load(table.score_log).files,
            files=checked_files(table),
        )
        tables = [status if one == table else summary(one) for one in table.workspace.tables()]
        write_page(table.workspace.index, "index", tables=tables, reports="")


def summary(table: Table) -> dict[str, Any]:
    try:
        return table_status(table)
    except RarecastError:
        return {"table": table.name, "damaged": True}
