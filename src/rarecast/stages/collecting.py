"""`rarecast gc`. It removes no received file, score or decision, and no version that has served."""

import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from rarecast.files import unfinished_writes
from rarecast.registry.history import History
from rarecast.stages.reporting import write_report
from rarecast.store.alerts import changing_alerts
from rarecast.store.scores import ScoreLog
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table, Workspace
from rarecast.workspace.snapshots import untag_version

# A table's page links to this many.
_LISTS_KEPT = 20
_DAY = 86_400


@dataclass
class Sweep:
    """What was removed or, in a dry run, would be: the bytes of each kind of thing."""

    dry_run: bool = False
    sizes: dict[str, list[int]] = field(default_factory=dict)

    def remove(self, kind: str, paths: Iterable[Path]) -> None:
        for path in (path for path in paths if path.exists()):
            files = [p for p in (path, *path.rglob("*")) if p.is_file()]
            self.sizes.setdefault(kind, []).append(sum(file.stat().st_size for file in files))
            if not self.dry_run:
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def sweep_caches(workspace: Workspace, sweep: Sweep, days: float) -> None:
    """What nobody can miss."""
    from rarecast.workspace.dvc_cache import DvcCache
    from rarecast.workspace.dvc_repair import dvc_paused

    folders = [
        workspace.root / name for name in ("store/tables", "data", "build", "reports", "inbox")
    ]
    scratch = [path for folder in folders for path in unfinished_writes(folder)]
    # Several tables' nights may end at once.
    with locked(workspace, "gc"):
        sweep.remove("unfinished write", _older(scratch, 1))
        logs = [path for path in workspace.store.glob("*/logs/*/**/*.log") if path.is_file()]
        sweep.remove("Airflow log", old_logs := _older(logs, days))
        # Only their folders, since a task that is starting has an empty one too.
        for folder in (folder for log in old_logs for folder in log.parents):
            if not sweep.dry_run and len(folder.parts) > len(workspace.store.parts) + 2:
                with suppress(OSError):
                    folder.rmdir()
    with locked(workspace, "workspace"), dvc_paused(workspace):
        cache = DvcCache(workspace)
        sweep.remove("cached output", cache.past_outputs())
        sweep.remove("cached listing", cache.spare_listings())


def sweep_table(table: Table, sweep: Sweep, keep: int, days: float) -> None:
    _sweep_challengers(table, sweep, keep)
    _sweep_reports(table, sweep, (datetime.now(UTC) - timedelta(days)).isoformat())
    if not sweep.dry_run and table.report.exists():
        write_report(table)


def _sweep_challengers(table: Table, sweep: Sweep, keep: int) -> None:
    with locked(table.workspace, f"{table.name}.history"):
        history = History.load(table.history)
        last = {decision.version: decision for decision in history.decisions if decision.version}
        served = {decision.version for decision in history.decisions if decision.promoted}
        waiting = {
            d.version for d in history.reign if d.outcome == "waiting" and d in last.values()
        }
        refused = sorted(last.keys() - served - waiting, reverse=True)[keep:]
        if not (old := [version for version in refused if table.model(version).exists()]):
            return
        if not sweep.dry_run:
            from rarecast.stages.mirroring import Mirror

            Mirror(table).erase([last[version].challenger for version in old])
            for version in old:
                untag_version(table, version)
        sweep.remove("challenger", map(table.model, old))


def _sweep_reports(table: Table, sweep: Sweep, before: str) -> None:
    with locked(table.workspace, f"{table.name}.store"):
        done = ScoreLog.load(table.score_log)
        first_kept = min([before, *(entry.scored_at for entry in done.files[-_LISTS_KEPT:])])
        old = [entry for entry in done.files if entry.scored_at < first_kept]
        sweep.remove("ranked list", (table.reports / entry.ranked for entry in old))
        if old and not sweep.dry_run:
            done.listed_from = max(done.listed_from, first_kept)
            done.save(table.score_log)
    with changing_alerts(table) as monitoring:
        for alert in monitoring.alerts:
            if (
                alert.state == "resolved"
                and alert.report
                and (alert.resolved_at or alert.raised_at) < before
            ):
                sweep.remove("drift page", [table.workspace.root / alert.report])
                if not sweep.dry_run:
                    alert.report = alert.evidence = None


def _older(paths: Iterable[Path], days: float) -> list[Path]:
    """By the time of the last change, as a copy that is being made may keep an old stamp."""
    old = []
    for path in paths:
        with suppress(FileNotFoundError):  # A write has finished since it was listed.
            if time.time() - path.stat().st_ctime > days * _DAY:
                old.append(path)
    return old
