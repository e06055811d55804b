"""A table's feature store as the last run left it, or as it was at an earlier time."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import pandas as pd

from rarecast.errors import DataError
from rarecast.store.features import FeatureStore
from rarecast.store.manifest import Checked, CheckedFile
from rarecast.store.parts import Log
from rarecast.store.rows import Rows
from rarecast.tables.keys import moment
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table
from rarecast.workspace.settings import Definition


def stored_definition(checked: Checked) -> Definition:
    return Definition.checked(checked.settings, "Run the validate stage first: ")


@contextmanager
def opened(
    table: Table,
    definition: Definition | None = None,
    arrived_by: float = np.inf,
    rows: Rows | None = None,
) -> Iterator[FeatureStore]:
    """`definition` is a model's own; by default, the table's. The caller holds the table's lock.

    `rows` spares working them out again, where the store has been opened under that lock already.
    """

    def log(source: Table, checked: Checked) -> Log:
        arrived = [
            file
            for file in checked.accepted
            # A side table that was added later has history, as any first load has.
            if _admitted(file) <= arrived_by or (source != table and file.admission.load == 0)
        ]
        return Log.of(source.parts, arrived)

    checked = Checked.load(table.checked)
    current = stored_definition(checked)
    definition = definition or current
    with ExitStack() as locks:
        sides = {}
        for name in sorted({join.join for join in definition.joins}):
            locks.enter_context(locked(table.workspace, f"{name}.store"))
            side = Table(table.workspace, name)
            sides[name] = log(side, Checked.load(side.checked))
        yield FeatureStore(rows or Rows.of(log(table, checked), current), sides, definition)


def own_rows(table: Table) -> FeatureStore:
    """For rows and labels, which need no side table's lock. The caller holds the table's."""
    with opened(table) as store:
        return store


def training_table_as_of(table: Table, when: pd.Timestamp) -> Iterator[pd.DataFrame]:
    """Before the table's first load arrived, that load counts as known at its rows' times."""
    checked, until = Checked.load(table.checked), moment(when)
    first_load = [_admitted(file) for file in checked.accepted if file.admission.load == 0]
    if until >= min(first_load, default=-np.inf):
        with opened(table, arrived_by=until) as store:
            yield from store.training_table(store.labels())
        return
    if not stored_definition(checked).is_dated:
        raise DataError(
            f"{table.name} had no files then, and no date as its time to go by. Its first file "
            f"came at {checked.accepted[0].admission.at}."
        )
    with opened(table) as everything:
        files = [file for file in checked.accepted if file.admission.load == 0]
        rows = Rows.of(Log.of(table.parts, files), everything.definition)
        store = FeatureStore(rows, everything.sides, everything.definition)
        yield from store.training_table(store.labels(until))


def _admitted(file: CheckedFile) -> float:
    return moment(file.admission.at)
