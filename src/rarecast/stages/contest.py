"""The challenger against an earlier version, on the same rows."""

from dataclasses import replace

import pandas as pd

from rarecast.classifier.comparison import pair_scores
from rarecast.classifier.estimator import RareEventClassifier
from rarecast.errors import DataError
from rarecast.files import file_digest, read_json
from rarecast.metrics.contest import Comparison
from rarecast.registry.history import HELD_OUT, MODEL, Card
from rarecast.stages.learning import as_selection, classifier, labelled_rows, read_training
from rarecast.workspace.paths import Table


def contest(table: Table, card: Card, version: int, look: int) -> Comparison | None:
    """None if too few events can be scored fairly by both."""
    if file_digest(table.training) != card.training_hash:
        raise DataError("The challenger learned from other rows than today's. Run `dvc repro`.")
    training, settings = read_training(table, may_spill=True)
    challenger = classifier(settings)
    return pair_scores(
        labelled_rows(training, settings),
        pd.read_parquet(table.challenger / HELD_OUT),
        replace(as_selection(read_json(table.augmentation)), method=card.augmentation or "none"),
        challenger.design(),
        RareEventClassifier.load(table.model(version) / MODEL).model_,
        pd.read_parquet(table.model(version) / HELD_OUT),
        challenger.compute(),
    ).compare(look)
