"""The tasks that end a night, so that a workspace can run for a year."""

from typing import Any

from airflow.sdk import Context

from rarecast.airflow.tasks import TableTask
from rarecast.workspace.paths import Table
from rarecast.workspace.tools import dvc, own_command


class Tidy(TableTask):
    """Stored challengers and reports go only where the table asks for that."""

    def __init__(self, *, table: Table, thorough: bool, **arguments: Any) -> None:
        super().__init__(table=table, **arguments)
        self.thorough = thorough

    def work(self, context: Context) -> bool:
        only = [] if self.thorough else ["--caches-only"]
        own_command(self.table.workspace, "gc", self.table.name, *only)
        return True


class Push(TableTask):
    """Today's files, and those of each version's tag, to the default DVC remote."""

    def work(self, context: Context) -> bool:
        dvc(self.table.workspace, "push", "--all-tags", "data.dvc")
        return True
