"""Fits the challenger, and writes its metrics and plot for DVC."""

import logging

from rarecast.classifier.comparison import learned_rows
from rarecast.errors import DataError
from rarecast.files import file_digest, read_json, write_json
from rarecast.registry.history import CARD, HELD_OUT, MODEL, Card
from rarecast.reports.wording import describe_figure
from rarecast.stages.learning import (
    as_selection,
    classifier,
    findings,
    labelled_rows,
    read_training,
)
from rarecast.store.parts import write_parquet
from rarecast.tables.keys import joint_key
from rarecast.workspace.paths import Table

log = logging.getLogger(__name__)


def train(table: Table) -> None:
    training, settings = read_training(table, may_spill=True)
    card = Card(
        recipe=read_json(table.recipe),
        training_hash=file_digest(table.training),
        rows=len(training),
        events=int(training[settings.label].sum()),
    )
    choice = read_json(table.augmentation)
    try:
        if "untrained" in choice:
            raise DataError(choice["untrained"])
        rows = labelled_rows(training, settings)
        model = classifier(settings).fit_labelled(rows, as_selection(choice))
    except DataError as error:
        card.untrained = str(error)
    else:
        model.save(table.challenger / MODEL)
        ids = joint_key(training[settings.id]) if settings.id else None
        entities = training[settings.entity] if settings.entity else None
        write_parquet(
            table.challenger / HELD_OUT, learned_rows(rows, model.held_out_, ids, entities)
        )
        card = card.model_copy(update=findings(model, rows, training, settings))
        log.info("%s", describe_figure(card.evaluation["overall"]))

    card.save(table.challenger / CARD)
    write_json(table.build / "metrics.json", card.metrics)
    # `dvc plots show` refuses a plot with no points.
    curve = card.evaluation.get("curve", [{"recall": 0.0, "precision": 0.0}])
    write_json(table.build / "precision_recall.json", curve)
