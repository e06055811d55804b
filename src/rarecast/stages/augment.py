"""Chooses the augmentation, and records the verdict on each candidate."""

import logging
from dataclasses import asdict

from rarecast.classifier.training import choose_augmentation
from rarecast.errors import DataError
from rarecast.files import write_json
from rarecast.stages.learning import classifier, labelled_rows, read_training
from rarecast.workspace.paths import Table

log = logging.getLogger(__name__)


def augment(table: Table) -> None:
    training, settings = read_training(table)
    model = classifier(settings)
    compute = model.compute()
    try:
        rows = labelled_rows(training, settings)
        selection = choose_augmentation(rows, model.augmentation, model.design(), compute)
    except DataError as error:
        # Rows that are too few or too dull are an outcome: tomorrow's file may mend that.
        write_json(table.augmentation, {"untrained": str(error)})
        return
    write_json(table.augmentation, asdict(selection))
    log.info("chose %s", selection.method)
