"""Takes accepted files into the store, and writes the training table and its recipe."""

import logging

import pandas as pd

from rarecast.errors import counted
from rarecast.files import write_json
from rarecast.store.manifest import Checked, Contents
from rarecast.store.rows import Rows, write_parquet
from rarecast.workspace.fingerprint import code_fingerprint, library_versions
from rarecast.workspace.paths import Table, data_files
from rarecast.workspace.settings import TableSettings

log = logging.getLogger(__name__)


def features(table: Table) -> None:
    checked = Checked.load(table.checked)
    settings = TableSettings.checked(checked.settings, "Run the validate stage first: ")
    rows = Rows.current(table.parts, checked.accepted)
    training = _training_table(rows, settings)
    contents = Contents(
        settings=checked.settings,
        files=checked.accepted,
        rows=len(rows.keys),
        labelled=len(training),
        events=int(training[settings.label].sum()),
        waiting_labels=rows.waiting_labels,
    )
    contents.save(table.contents)
    # A file that has left data/ takes its rows with it.
    for unused in set(data_files(table.parts)) - {table.parts / f.part for f in contents.files}:
        unused.unlink()

    write_parquet(table.training, training)
    recipe = {"settings": checked.settings, "code": code_fingerprint()}
    write_json(table.recipe, recipe | {"libraries": library_versions()})
    log.info(
        "%s stored, %s labelled, %s",
        counted(contents.rows, "row"),
        f"{contents.labelled:,}",
        counted(contents.events, "event"),
    )


def _training_table(rows: Rows, settings: TableSettings) -> pd.DataFrame:
    kinds = settings.reading.kinds
    columns = {name: kinds[name] for name in settings.roles.values()} | settings.features
    labels = rows.keys["event"][rows.labelled].to_numpy(dtype="int8")
    return pd.concat(
        [rows.gather(rows.labelled, columns), pd.Series(labels, name=settings.label)], axis=1
    )
