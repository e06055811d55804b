"""A table's champion, or another of its versions. It needs no registry and no lock."""

import logging
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from rarecast.errors import RarecastError, listing
from rarecast.registry.history import MODEL, Card, History
from rarecast.stages.needs import vital_inputs
from rarecast.store.parts import with_columns
from rarecast.workspace.paths import Table
from rarecast.workspace.settings import Definition

if TYPE_CHECKING:
    from rarecast.classifier.estimator import RareEventClassifier

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Version:
    """It keeps the features that it was trained with, whatever the table's file says now."""

    table: Table
    number: int
    definition: Definition
    vital_columns: set[str]
    unseen: Counter[str] = field(default_factory=Counter)  # rows scored with a new category

    @classmethod
    def champion(cls, table: Table) -> Self:
        history = History.load(table.history)
        if history.champion is None:
            why = (
                history.decisions[-1].reason
                if history.decisions
                else "Run `dvc repro` to train one."
            )
            raise RarecastError(f"{table.name} has no champion. {why}")
        return cls.of(table, history.champion)

    @classmethod
    def of(cls, table: Table, number: int) -> Self:
        card = Card.of(table.model(number))
        definition = Definition.model_validate(card.recipe["settings"])
        return cls(table, number, definition, definition.sources(vital_inputs(card)))

    @cached_property
    def model(self) -> "RareEventClassifier":
        # Loaded late, so that a mistake in a file is reported without waiting for torch.
        from rarecast.classifier.estimator import RareEventClassifier
        from rarecast.classifier.preparation import typical_row

        model = RareEventClassifier.load(self.table.model(self.number) / MODEL)
        if model.model_.typical is None and self.table.training.exists():
            # A model of format 1 kept no typical row, so today's training table stands in.
            rows, encoder = pd.read_parquet(self.table.training), model.model_.encoder
            codes = encoder.encode(with_columns(rows, self.definition.inputs))
            is_normal = (rows.iloc[:, -1] == 0).to_numpy()
            typical = typical_row(codes, is_normal, encoder.codec.is_category)
            model.model_ = replace(model.model_, typical=typical)
        return model

    def scores(self, frame: pd.DataFrame) -> pd.DataFrame:
        self.unseen.update(self.model.model_.encoder.unseen_levels(frame))
        risk = self.model.predict_proba(frame)[:, 1]
        flag = (risk >= self.model.threshold_).astype(int)
        columns = {"probability": risk, "flag": flag, "model_version": self.number}
        return pd.DataFrame(columns, index=frame.index)

    def reasons(self, frame: pd.DataFrame, chosen: np.ndarray) -> pd.DataFrame:
        """Empty but for the chosen rows."""
        return self.model.explain(frame[chosen]).reindex(frame.index)

    def log_unseen(self) -> None:
        if self.unseen:
            counts = listing(f"{name}: {count:,}" for name, count in self.unseen.items())
            log.info("Rows with a category new to the champion, scored as unknown: %s", counts)
