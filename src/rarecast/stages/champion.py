"""A table's champion. Scoring with it needs no registry, and never waits for training."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from rarecast.errors import RarecastError, listing
from rarecast.registry.history import MODEL, Card, History
from rarecast.stages.needs import vital_inputs
from rarecast.workspace.paths import Table
from rarecast.workspace.settings import Definition

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Champion:
    """It keeps the features that it was trained with, whatever the table's file says now."""

    version: int
    folder: Path
    definition: Definition
    vital_columns: set[str]

    @classmethod
    def of(cls, table: Table) -> Self:
        history = History.load(table.history)
        if history.champion is None:
            why = (
                history.decisions[-1].reason
                if history.decisions
                else "Run `dvc repro` to train one."
            )
            raise RarecastError(f"{table.name} has no champion. {why}")
        card = Card.of(folder := table.model(history.champion))
        definition = Definition.model_validate(card.recipe["settings"])
        return cls(history.champion, folder, definition, definition.sources(vital_inputs(card)))

    def load(self) -> Any:
        # Loaded late, so that a mistake in the file is reported without waiting for torch.
        from rarecast.classifier.estimator import RareEventClassifier

        return RareEventClassifier.load(self.folder / MODEL)

    def scores(self, model: Any, frame: pd.DataFrame) -> pd.DataFrame:
        if unseen := model.model_.encoder.unseen_levels(frame):
            counts = listing(f"{name}: {count:,}" for name, count in unseen.items())
            log.info("Rows with a category new to the champion, scored as unknown: %s", counts)
        risk = model.predict_proba(frame)[:, 1]
        flag = (risk >= model.threshold_).astype(int)
        return pd.DataFrame({"probability": risk, "flag": flag, "model_version": self.version})
