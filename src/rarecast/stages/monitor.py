"""Tests each new batch for drift, and keeps the table's alerts true."""

from rarecast.stages.drift_alerts import keep_drift_alerts, resolve_withdrawn
from rarecast.stages.drift_pages import draw_missing_pages
from rarecast.stages.file_alerts import keep_file_alerts
from rarecast.stages.input_drift import examine_new_files
from rarecast.stages.silence import silent_feeds
from rarecast.store.alerts import Monitoring, changing_alerts
from rarecast.store.manifest import checked_files
from rarecast.workspace.paths import Table


def monitor(table: Table) -> None:
    tests, passed = examine_new_files(table, Monitoring.load(table.monitoring))
    with changing_alerts(table) as monitoring:
        monitoring.judged += passed
        for test in tests:
            keep_drift_alerts(table, monitoring, test)
        files = checked_files(table)
        resolve_withdrawn(monitoring, files)
        keep_file_alerts(table, monitoring, files)
        monitoring.keep(table.name, "silence", silent_feeds(table))
    draw_missing_pages(table)
