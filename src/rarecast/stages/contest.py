"""The challenger against the champion. A tie keeps the champion."""

from dataclasses import replace

import pandas as pd

from rarecast.classifier.comparison import FEWEST_EVENTS, compare
from rarecast.classifier.estimator import RareEventClassifier
from rarecast.errors import DataError, counted
from rarecast.files import file_digest, read_json
from rarecast.registry.history import HELD_OUT, MODEL, Card
from rarecast.stages.learning import as_selection, classifier, labelled_rows, read_training
from rarecast.workspace.paths import Table


def contest(table: Table, card: Card, champion: int) -> tuple[bool, str]:
    """Whether the challenger wins, and why."""
    if file_digest(table.training) != card.training_hash:
        raise DataError("The challenger learned from other rows than today's. Run `dvc repro`.")
    training, settings = read_training(table)
    challenger = classifier(settings)
    result = compare(
        labelled_rows(training, settings),
        pd.read_parquet(table.challenger / HELD_OUT),
        replace(as_selection(read_json(table.augmentation)), method=card.augmentation or "none"),
        challenger.design(),
        RareEventClassifier.load(table.model(champion) / MODEL).model_,
        pd.read_parquet(table.model(champion) / HELD_OUT),
        challenger.compute(),
    )
    if result is None:
        return False, (
            f"Undecided: fewer than {FEWEST_EVENTS} events can be scored fairly by both it and "
            f"version {champion}, which stays."
        )
    low, high = result.gain_interval
    figures = (
        f"AUPRC {result.challenger_auprc:.3f} against {result.champion_auprc:.3f} on the same "
        f"{counted(result.rows, 'row')} with {counted(result.events, 'event')}; the difference "
        f"lies between {low:+.3f} and {high:+.3f}."
    )
    if result.on_newest_rows:
        figures += " These are the newest rows; its own figure is for a longer stretch."
    if low > 0:
        return True, f"It beats version {champion}: {figures}"
    verdict = "is worse than" if high < 0 else "ties with"
    return False, f"It {verdict} version {champion}, which stays: {figures}"
