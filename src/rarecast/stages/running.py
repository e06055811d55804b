"""Runs a table's stages under locks: what `rarecast run`, `watch` and Airflow's tasks do."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from rarecast.files import digest, holds_json, marks, write_json
from rarecast.stages.inbox import empty_inbox
from rarecast.stages.pull import failure_message
from rarecast.store.alerts import Monitoring, keep_alert
from rarecast.workspace.locks import locked
from rarecast.workspace.origins import origin_of
from rarecast.workspace.paths import Table, Workspace, data_files
from rarecast.workspace.receiving import cache_data
from rarecast.workspace.routine import Routine, duration
from rarecast.workspace.tools import StageError, dvc, own_command
from rarecast.workspace.yaml_files import read_yaml

# The stages that need no training table.
WATCHING = ("validate", "monitor", "score")


def stage_names(workspace: Workspace) -> list[str]:
    """In the order in which dvc.yaml lists them."""
    return list(read_yaml(workspace.graph)["stages"])


def run_stages(table: Table, stages: Sequence[str], cutoff: datetime | None = None) -> None:
    """A file that reached the inbox after `cutoff` is left for the next run."""
    workspace, limit = table.workspace, duration(Routine.read(table.settings).time_limit)
    with locked(workspace, f"{table.name}.run"):
        if "validate" in stages:
            _pull(table, limit)
            # DVC refuses to refresh data/ while any table's validate stage is reading it.
            with locked(workspace, "workspace"):
                _empty_inboxes(table, cutoff)
                cache_data(workspace)
                dvc(workspace, "repro", "--single-item", f"validate@{table.name}", limit=limit)
        if rest := [f"{stage}@{table.name}" for stage in stages if stage != "validate"]:
            dvc(workspace, "repro", "--single-item", *rest, limit=limit * len(rest))


def watch_stages(table: Table, stages: Sequence[str] = WATCHING) -> None:
    """Not through DVC, which lets no stage run while a later one is training on its outputs."""
    limit = duration(Routine.read(table.settings).time_limit)
    if "validate" in stages:
        _pull(table, limit)
        with locked(table.workspace, "workspace"):
            _empty_inboxes(table)
            _cache_if_changed(table)
    for stage in stages:
        for step in ("validate", "tally") if stage == "validate" else (stage,):
            own_command(table.workspace, "stage", step, table.name, limit=limit)


def _pull(table: Table, limit: timedelta) -> None:
    has_alert = Monitoring.load(table.monitoring).unresolved("source")
    if has_alert or any(map(origin_of, (*table.sides(), table))):
        try:
            # Under Airflow, the files that did come need the rest of the task's time.
            own_command(table.workspace, "pull", table.name, limit=limit / 2)
        except StageError:
            cause = "The pull was killed, or took over half of the table's time_limit."
            keep_alert(table, "source", table.name, failure_message(table, cause))


def _empty_inboxes(table: Table, cutoff: datetime | None = None) -> None:
    for source in (*table.sides(), table):
        # What this run has just pulled is later than its cutoff.
        empty_inbox(source, None if origin_of(source) else cutoff)


def _cache_if_changed(table: Table) -> None:
    files = [path for source in (*table.sides(), table) for path in data_files(source.data)]
    held, note = digest(marks(files)), table.build / "cached.json"
    if not holds_json(note, held):
        cache_data(table.workspace)
        write_json(note, held)
