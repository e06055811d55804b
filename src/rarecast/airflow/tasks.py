"""The tasks of the nightly and watch DAGs."""

from datetime import timedelta
from typing import Any

from airflow.sdk import Asset, BaseOperator, BaseOperatorLink, Context
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from rarecast.airflow.configuration import PREFIX, address_of
from rarecast.airflow.connections import export_connections
from rarecast.airflow.markdown import as_note
from rarecast.airflow.notifying import note_recovery, send_alerts
from rarecast.errors import SettingsError
from rarecast.files import marks
from rarecast.stages.health import Job, record_run
from rarecast.stages.news import news_since
from rarecast.stages.requesting import request_retraining
from rarecast.stages.running import run_stages, watch_stages
from rarecast.workspace.paths import Table, data_files

_SECTIONS = {
    "validate": "#data",
    "features": "#data",
    "monitor": "#monitoring",
    "augment": "#augmentation",
    "train": "#results",
    "promote": "#history",
    "score": "#scores",
}


def drift_asset(table: Table) -> Asset:
    return Asset(f"drift_{table.name}", f"rarecast://{table.name}/drift")


class ReportLink(BaseOperatorLink):
    name = "Report"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        return address_of(operator.page) + _SECTIONS.get(operator.task_id, "")


class TableTask(BaseOperator):
    """Returns nothing, so that no value can reach XCom."""

    operator_extra_links = (ReportLink(),)

    def __init__(self, *, table: Table, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.table = table

    @property
    def page(self) -> str:
        return f"{PREFIX}/{self.table.shown(self.table.report)}"

    def work(self, context: Context) -> bool:
        """Whether there was anything to do."""
        raise NotImplementedError

    def execute(self, context: Context) -> None:
        try:
            worked = self.work(context)
        except SettingsError as error:
            # No retry can mend a setting.
            raise AirflowFailException(str(error)) from None
        note_recovery(self.table, self.dag_id, self.task_id)
        if not worked:
            raise AirflowSkipException("Nothing new.")


class Stage(TableTask):
    def __init__(
        self, *, table: Table, job: Job, ends_schedule: str | None, **arguments: Any
    ) -> None:
        """The job's last stage has its schedule, and records that it was kept."""
        super().__init__(table=table, **arguments)
        self.job, self.ends_schedule = job, ends_schedule

    def work(self, context: Context) -> bool:
        run, before = context["dag_run"], self._outputs()
        if self.task_id == "validate":
            export_connections(self.table)
        if self.job == "watch":
            watch_stages(self.table, [self.task_id])
        else:
            # A run that an asset started has no logical date. This it has, on every retry.
            run_stages(self.table, [self.task_id], cutoff=run.run_after)
        if self.ends_schedule:
            record_run(self.table, self.job, self.ends_schedule)
        news = news_since(self.table, run.start_date or run.run_after)
        if news or self.ends_schedule:
            context["ti"].update_dagrun_note(as_note(*news) or "Nothing new.")
        return self._outputs() != before

    def _outputs(self) -> object:
        return marks(data_files(self.table.build))


class RequestRetraining(TableTask):
    """A skipped task emits no event. The night that follows promotes only on its usual evidence."""

    def __init__(self, *, table: Table, cooldown: timedelta, **arguments: Any) -> None:
        super().__init__(table=table, **{"outlets": [drift_asset(table)]} | arguments)
        self.cooldown = cooldown

    def work(self, context: Context) -> bool:
        run = context["dag_run"]
        alerts = request_retraining(self.table, run.run_id, run.run_after, self.cooldown)
        context["outlet_events"][drift_asset(self.table)].extra = {"alerts": [a.id for a in alerts]}
        return bool(alerts)


class Notify(TableTask):
    def work(self, context: Context) -> bool:
        return send_alerts(self.table, context)
