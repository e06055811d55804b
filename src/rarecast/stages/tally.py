"""Counts the stored rows between nights. A training that is under way keeps its own table."""

import numpy as np

from rarecast.store.features import FeatureStore
from rarecast.store.manifest import Contents
from rarecast.store.opening import own_rows
from rarecast.workspace.paths import Table


def tally(table: Table) -> None:
    store = own_rows(table)
    contents_of(store, store.labels(), Contents.load(table.contents).hashes).save(table.contents)


def contents_of(store: FeatureStore, labels: np.ndarray, learned_from: list[str]) -> Contents:
    rows, trusted = store.rows, int(np.sum(~np.isnan(labels)))
    has_label = rows.current["event"].notna() | (store.definition.unlabelled == "negative")
    return Contents(
        hashes=learned_from,
        rows=len(labels),
        labelled=trusted,
        events=int(np.nansum(labels)),
        immature=int(has_label.sum()) - trusted,
        corrections=rows.corrections,
        waiting_labels=rows.waiting_labels,
    )
