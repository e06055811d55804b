"""The nightly DAGs: one for each table, with a task for each stage of dvc.yaml."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, chain, task
from airflow.sdk.exceptions import AirflowFailException

from rarecast.errors import SettingsError
from rarecast.stages.running import run_stages, stage_names
from rarecast.workspace.paths import Table, Workspace


def nightly_dags(root: Path, schedule: str) -> dict[str, DAG]:
    dags = [_nightly(table, schedule) for table in Workspace(root).tables()]
    return {dag.dag_id: dag for dag in dags}


def _nightly(table: Table, schedule: str) -> DAG:
    with DAG(
        f"nightly_{table.name}",
        description=f"Validate, store, monitor, retrain and score {table.name}",
        doc_md=f"Runs the stages of `dvc.yaml`. The report is `{table.shown(table.report)}`.",
        schedule=schedule,
        start_date=datetime(2026, 1, 1, tzinfo=UTC),
        catchup=False,
        max_active_runs=1,
        default_args={"retries": 2, "retry_delay": timedelta(minutes=5)},
        tags=["rarecast"],
    ) as dag:
        chain(*(_task(table, stage) for stage in stage_names(table.workspace)))
    return dag


def _task(table: Table, stage: str) -> Any:
    @task(task_id=stage)
    def run() -> None:
        try:
            run_stages(table, [stage])
        except SettingsError as error:
            # No retry can mend a setting.
            raise AirflowFailException(str(error)) from None

    return run()
