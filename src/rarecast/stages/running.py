"""Runs a table's DVC stages under locks: what `rarecast run` and Airflow's tasks do."""

from collections.abc import Sequence

from rarecast.stages.inbox import empty_inbox
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table, Workspace
from rarecast.workspace.receiving import cache_data
from rarecast.workspace.tools import dvc
from rarecast.workspace.yaml_files import read_yaml


def stage_names(workspace: Workspace) -> list[str]:
    """In the order in which dvc.yaml lists them."""
    return list(read_yaml(workspace.graph)["stages"])


def run_stages(table: Table, stages: Sequence[str]) -> None:
    # Settings need pandas, which a DAG's parsing should not wait for.
    from rarecast.workspace.settings import TableSettings

    workspace = table.workspace
    TableSettings.load(table.settings)
    with locked(workspace, f"{table.name}.run"):
        if "validate" in stages:
            # DVC refuses to refresh data/ while any table's validate stage is reading it.
            with locked(workspace, "workspace"):
                for source in (*table.sides(), table):
                    empty_inbox(source)
                cache_data(workspace)
                dvc(workspace, "repro", "--single-item", f"validate@{table.name}")
        if rest := [f"{stage}@{table.name}" for stage in stages if stage != "validate"]:
            dvc(workspace, "repro", "--single-item", *rest)
