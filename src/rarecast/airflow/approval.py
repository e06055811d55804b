"""`approval: true`, through Airflow's own approval step."""

import os
from datetime import UTC, datetime
from typing import Any

from airflow.providers.standard.operators.hitl import ApprovalOperator
from airflow.sdk import Asset, Context
from airflow.sdk.exceptions import AirflowSkipException

from rarecast.airflow.channels import Item
from rarecast.airflow.configuration import address_of, report_page
from rarecast.airflow.markdown import as_note, as_text
from rarecast.airflow.notifying import note_recovery, send_request
from rarecast.airflow.tasks import TableTask
from rarecast.errors import SettingsError
from rarecast.registry.history import History
from rarecast.stages.overruling import answer
from rarecast.stages.requesting import ANSWER_WITHIN, request_approval
from rarecast.workspace.paths import Table
from rarecast.workspace.tools import TELEMETRY_OFF


def approval_asset(table: Table) -> Asset:
    return Asset(f"approval_{table.name}", f"rarecast://{table.name}/approval")


class RequestApproval(TableTask):
    def __init__(self, *, table: Table, **arguments: Any) -> None:
        super().__init__(table=table, **{"outlets": [approval_asset(table)]} | arguments)

    def work(self, context: Context) -> bool:
        # The week runs from the asking. A missed run may have been due long before.
        version = request_approval(self.table, context["dag_run"].run_id, datetime.now(UTC))
        context["outlet_events"][approval_asset(self.table)].extra = {"version": version}
        return version is not None


class Candidate(TableTask):
    """Fixes which version the question is about: a later night may bring another."""

    def work(self, context: Context) -> bool:
        if (waiting := History.load(self.table.history).waiting) is None:
            return False
        context["ti"].xcom_push("candidate", {"version": waiting.version, "why": waiting.reason})
        return True


class Approval(ApprovalOperator):
    def __init__(self, *, table: Table, **arguments: Any) -> None:
        fixed: dict[str, Any] = {"subject": "Promote?", "response_timeout": ANSWER_WITHIN}
        super().__init__(**fixed | arguments)
        self.table = table

    def execute(self, context: Context) -> None:
        # Set after Airflow has rendered its templates, so that a column's name is none.
        candidate, report = _candidate(context), address_of(report_page(self.table))
        self.subject = f"Make version {candidate['version']} the champion of {self.table.name}?"
        self.body = f"{as_text(candidate['why'])}\n\n[Report]({report})"
        link = self.generate_link_to_ui(task_instance=context["ti"], base_url=address_of(""))
        text = f"{self.subject} {candidate['why']}"
        send_request(self.table, Item(id=None, kind="approval", message=text, url=link), context)
        super().execute(context)

    def execute_complete(self, context: Context, event: dict[str, Any]) -> None:
        version, task = _candidate(context)["version"], context["ti"]
        if event.get("error_type") == "timeout":
            task.update_dagrun_note(
                f"Nobody answered. If version {version} still waits, it is asked again."
            )
            raise AirflowSkipException("No answer.")
        given = super().execute_complete(context, event)
        approves, by = given["chosen_options"] == [self.APPROVE], given["responded_by_user"]["name"]
        os.environ.update(TELEMETRY_OFF)
        try:
            decision = answer(self.table, version, approves, by=by)
        except SettingsError as error:
            task.update_dagrun_note(as_note(f"Nothing changed. {error}"))
            raise AirflowSkipException(str(error)) from None
        task.update_dagrun_note(as_note(f"Version {version}, by {by}: {decision.reason}"))
        note_recovery(self.table, self.dag_id, self.task_id)


def _candidate(context: Context) -> dict[str, Any]:
    return context["ti"].xcom_pull(task_ids="candidate", key="candidate")
