"""What has happened to a table since some moment, as a run's note tells it."""

from datetime import datetime

from rarecast.errors import counted, listing
from rarecast.registry.history import History
from rarecast.reports.wording import describe_outcome
from rarecast.store.alerts import Monitoring
from rarecast.store.manifest import checked_files
from rarecast.store.scores import ScoreLog
from rarecast.workspace.paths import Table

_MOST_ALERTS = 5


def news_since(table: Table, start: datetime) -> list[str]:
    def is_new(moment: str | None) -> bool:
        return bool(moment) and datetime.fromisoformat(str(moment)) >= start.replace(microsecond=0)

    news, alerts = [], Monitoring.load(table.monitoring).alerts
    if files := [f for f in checked_files(table) if f.refusal is None and is_new(f.admission.at)]:
        rows = sum(file.rows for file in files)
        news.append(f"Accepted {listing((f.file for f in files), 3)}: {counted(rows, 'row')}.")
    news += [
        f"{describe_outcome(decision.shown()).capitalize()}. {decision.reason}"
        for decision in History.load(table.history).decisions
        if is_new(decision.decided_at)
    ]
    if scored := [
        entry for entry in ScoreLog.load(table.score_log).files if is_new(entry.scored_at)
    ]:
        rows, flagged = sum(entry.rows for entry in scored), sum(entry.flagged for entry in scored)
        news.append(f"Scored {counted(rows, 'row')} and flagged {flagged:,}.")
    raised = [alert for alert in alerts if is_new(alert.raised_at)]
    news += [f"Alert {a.id} ({a.kind}): {a.message}" for a in raised[:_MOST_ALERTS]]
    if more := raised[_MOST_ALERTS:]:
        news.append(f"And {counted(len(more), 'more alert')}.")
    if resolved := [alert.id for alert in alerts if is_new(alert.resolved_at)]:
        news.append(f"Resolved {listing(resolved)}.")
    return news
