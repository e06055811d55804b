"""Settles corrections and labels, and writes the training table and its recipe."""

import logging

import numpy as np

from rarecast.errors import counted
from rarecast.files import digest, write_json
from rarecast.stages.tally import contents_of
from rarecast.store.opening import opened
from rarecast.store.parts import write_parquet
from rarecast.workspace.fingerprint import code_fingerprint, library_versions
from rarecast.workspace.ledger import Ledger
from rarecast.workspace.paths import Table

log = logging.getLogger(__name__)


def features(table: Table) -> None:
    with opened(table) as store:
        labels = store.labels()
        write_parquet(table.training, store.training_table(labels))
    definition = store.definition
    contents = contents_of(store, labels, [file.hash for file in store.rows.log.files])
    contents.save(table.contents)

    recipe = {
        "settings": definition.paced(store.time, ~np.isnan(labels)).for_recipe(),
        "code": code_fingerprint(),
    }
    if forgotten := Ledger.load(table.ledger).forgotten:
        # No challenger from before a withdrawal may pass for a later one.
        recipe["forgotten"] = digest(forgotten)
    write_json(table.recipe, recipe | {"libraries": library_versions()})
    log.info(
        "%s stored, %s labelled, %s%s",
        counted(contents.rows, "row"),
        f"{contents.labelled:,}",
        counted(contents.events, "event"),
        f"; {contents.immature:,} more are not yet learned from" * bool(contents.immature),
    )
