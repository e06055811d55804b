"""A workspace's DAGs: nightly_<table>, watch_<table> and, with approval, approve_<table>."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import pendulum
from airflow.sdk import DAG, AssetOrTimeSchedule, CronTriggerTimetable, chain, get_parsing_context

from rarecast.airflow.approval import Approval, Candidate, RequestApproval, approval_asset
from rarecast.airflow.configuration import address_of, report_page, setting
from rarecast.airflow.notifying import report_failure
from rarecast.airflow.tasks import Notify, RequestRetraining, Stage, drift_asset
from rarecast.airflow.upkeep import Push, Tidy
from rarecast.errors import RarecastError
from rarecast.registry.history import History
from rarecast.stages.health import Job
from rarecast.stages.running import WATCHING, stage_names
from rarecast.workspace.paths import Table, Workspace
from rarecast.workspace.routine import NIGHTLY, OFF, Routine, duration
from rarecast.workspace.yaml_files import read_yaml

_LEARNING = ("augment", "train")


def nightly_dags(root: Path, schedule: str = NIGHTLY) -> dict[str, DAG]:
    """`schedule` is for tables that set none."""
    # Each task parses this again, for its own DAG alone.
    wanted, dags = get_parsing_context().dag_id, []
    for table in Workspace(root).tables():
        if wanted is None or wanted.partition("_")[2] == table.name:
            plan = _Plan.of(table)
            dags += [plan.nightly(schedule), plan.watch()]
            dags += [plan.approve()] if plan.needs_approval else []
    return {dag.dag_id: dag for dag in dags}


@dataclass(frozen=True)
class _Plan:
    table: Table
    routine: Routine
    needs_approval: bool

    @classmethod
    def of(cls, table: Table) -> Self:
        try:
            content = read_yaml(table.settings)
            return cls(table, Routine.within(content), bool(content.get("approval")))
        except RarecastError, OSError:
            # Its first task meets the same mistake, and reports it as this table's alone.
            return cls(table, Routine(), _has_candidate(table))

    def nightly(self, default: str) -> DAG:
        table, cron = self.table, self.routine.schedule or default
        drift, clock = [drift_asset(table)], self._clock(cron)
        schedule = AssetOrTimeSchedule(timetable=clock, assets=drift) if clock else drift
        with self._dag("nightly", "Validate, monitor, retrain and score", schedule) as dag:
            stages = stage_names(table.workspace)
            tasks = [
                self._stage("nightly", stage, cron, stages, **_placed(stage)) for stage in stages
            ]
            last: list[Any] = [Notify(table=table, task_id="notify")]
            last += (
                [RequestApproval(table=table, task_id="request_approval")]
                if self.needs_approval
                else []
            )
            last.append(Tidy(table=table, thorough=self.routine.gc, task_id="tidy"))
            if (setting("push") or "").lower() == "true":
                last.append(Push(table=table, task_id="push"))
            chain(*tasks, last)
        return dag

    def watch(self) -> DAG:
        table, cron = self.table, self.routine.watch
        with self._dag("watch", "Take in, test and score new files of", self._clock(cron)) as dag:
            tasks = [self._stage("watch", stage, cron, list(WATCHING)) for stage in WATCHING]
            cooldown = duration(self.routine.cooldown)
            retrain = RequestRetraining(
                table=table, cooldown=cooldown, task_id="request_retraining"
            )
            chain(*tasks, [retrain, Notify(table=table, task_id="notify")])
        return dag

    def approve(self) -> DAG:
        """A DAG of its own, so that no night waits for a person."""
        table, schedule = self.table, [approval_asset(self.table)]
        with self._dag("approve", "Ask for approval of a new model of", schedule, runs=64) as dag:
            chain(
                Candidate(table=table, task_id="candidate"),
                Approval(table=table, task_id="approval"),
            )
        return dag

    def _clock(self, cron: str) -> CronTriggerTimetable | None:
        zone = self.routine.schedule_timezone or "UTC"
        return None if cron == OFF else CronTriggerTimetable(cron, timezone=zone)

    def _stage(self, job: Job, stage: str, cron: str, stages: list[str], **more: Any) -> Stage:
        limit = duration(self.routine.time_limit)
        ends = cron if stage == stages[-1] else None
        return Stage(
            table=self.table,
            job=job,
            ends_schedule=ends,
            task_id=stage,
            execution_timeout=limit,
            **more,
        )

    def _dag(self, job: str, does: str, schedule: Any, runs: int = 1) -> DAG:
        table = self.table
        return DAG(
            f"{job}_{table.name}",
            description=f"{does} {table.name}",
            doc_md=(
                f"Set in `{table.shown(table.settings)}`. A skipped task had nothing new. "
                f"[Report]({address_of(report_page(table))})"
            ),
            schedule=schedule,
            start_date=pendulum.datetime(2026, 1, 1, tz=self.routine.schedule_timezone or "UTC"),
            catchup=False,
            max_active_runs=runs,
            default_args={
                "retries": self.routine.retries,
                "retry_delay": duration(
                    self.routine.retry_delay or ("1min" if job == "watch" else "5min")
                ),
                "trigger_rule": "all_success" if job == "approve" else "none_failed",
                "on_failure_callback": partial(report_failure, table),
            },
            tags=["rarecast", table.name],
        )


def _has_candidate(table: Table) -> bool:
    """A request for approval would go with its DAG, and not be made again for a week."""
    with suppress(RarecastError, OSError):
        return History.load(table.history).waiting is not None
    return False


def _placed(stage: str) -> dict[str, str]:
    """A pool for the nights keeps other slots free for the hourly scoring."""
    places = {"pool": setting("nightly_pool")}
    places["queue"] = setting("training_queue") if stage in _LEARNING else None
    return {key: value for key, value in places.items() if value}
