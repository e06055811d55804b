"""Evidently's pages: an alert's, and the one that `rarecast drift` asks for."""

import logging
from pathlib import Path

from rarecast.drift.detection import Drift, Finding
from rarecast.errors import DataError, listing
from rarecast.registry.history import History
from rarecast.stages.input_drift import Watcher, watcher
from rarecast.store.alerts import (
    Monitoring,
    changing_alerts,
)
from rarecast.store.manifest import CheckedFile, named_file
from rarecast.store.opening import opened
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table

log = logging.getLogger(__name__)


def draw_missing_pages(table: Table) -> None:
    """Evidently takes seconds to load, so a quiet night does without it."""
    monitoring = Monitoring.load(table.monitoring)
    for alert in monitoring.unresolved("drift"):
        page, evidence = table.drift_pages / f"{alert.id}.html", alert.evidence
        if evidence is None or (alert.report and page.exists()):
            continue
        drift = Drift([Finding(**finding) for finding in evidence.findings], evidence.tested)
        with opened(table) as store:
            files = [file for file in store.rows.log.files if file.hash in evidence.hashes]
            watching = watcher(table, store, monitoring, evidence.version)
            try:
                is_drawn = bool(files) and _draw(page, watching, files, drift)
            except OSError:
                raise
            except Exception as error:
                # The alert stands without its page, and new rows must still be scored.
                log.info("Evidently could not draw %s (%s)", alert.id, type(error).__name__)
                is_drawn = False
        with changing_alerts(table) as changed:
            changed.find(alert.id).report = table.shown(page) if is_drawn else None
            if not is_drawn:
                changed.find(alert.id).evidence = None


def report_drift(table: Table, name: str | None, page: Path) -> tuple[list[str], Drift]:
    """`rarecast drift`: a stored file or the latest batch, against today's champion."""
    monitoring = Monitoring.load(table.monitoring)
    with locked(table.workspace, f"{table.name}.store"), opened(table) as store:
        stored = {file.file: file for file in store.rows.log.files if not file.labels_only}
        if name is None:
            latest = monitoring.batches[-1].files if monitoring.batches else []
            files = [stored[n] for n in latest if n in stored] or list(stored.values())[-1:]
        else:
            files = [named_file(table, name, list(stored.values()))]
        watching = watcher(table, store, monitoring, History.load(table.history).champion)
        if not files or (drift := watching.test(files)) is None:
            raise DataError(
                "A drift test needs a file with new rows, and other rows to compare it with. "
                "Deliver another file, and run `rarecast watch`."
            )
        _draw(page, watching, files, drift)
    return [file.file for file in files], drift


def _draw(page: Path, watching: Watcher, files: list[CheckedFile], drift: Drift) -> bool:
    """False where the rows or columns of an earlier test are no longer stored."""
    from rarecast.reports.drift_page import write_drift_page

    frames = watching.frames(files)
    if frames is None or not set(drift.columns) <= set(frames[0]):
        return False
    version = watching.version
    against = f"the rows that version {version} learned from" if version else "the earlier rows"
    heading = f"{watching.table.name}: {listing((f.file for f in files), 3)} against {against}"
    write_drift_page(page, *frames, drift, heading)
    return True
