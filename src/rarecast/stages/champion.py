"""A table's champion, or another of its versions. It needs no registry and no lock."""

import logging
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from rarecast.errors import RarecastError, listing
from rarecast.registry.history import HELD_OUT, MODEL, Card, History
from rarecast.stages.needs import vital_inputs
from rarecast.store.manifest import CheckedFile
from rarecast.store.parts import Log, with_columns
from rarecast.tables.keys import joint_key
from rarecast.tables.spilling import Frame
from rarecast.tables.splits import UNSEEN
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
        definition = card.definition
        return cls(table, number, definition, definition.sources(vital_inputs(card)))

    @cached_property
    def model(self) -> RareEventClassifier:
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

    def folds(self, frame: Frame) -> np.ndarray:
        """For a row that it learned from, even as another file had it, the fold that did not."""
        from rarecast.classifier.comparison import learned_folds

        known = pd.read_parquet(
            self.table.model(self.number) / HELD_OUT, columns=["id", "content", "fold"]
        )
        ids = joint_key(frame[self.definition.id]) if self.definition.id else None
        return learned_folds(frame[list(self.definition.inputs)], ids, known)

    def scores(self, frame: Frame, folds: np.ndarray | int = UNSEEN) -> pd.DataFrame:
        from rarecast.models.compute import Compute

        model, folds = self.model.model_, np.broadcast_to(folds, len(frame))
        self.unseen.update(model.encoder.unseen_levels(frame))
        risk = model.unlearned_risk(frame, folds, Compute.of("cpu", self.model.n_jobs, 0))
        flag = (risk >= self.model.threshold_).astype(int)
        columns = {"probability": risk, "flag": flag, "model_version": self.number}
        return pd.DataFrame(columns, index=frame.index)

    def reasons(
        self, frame: Frame, chosen: np.ndarray | bool, folds: np.ndarray | int = UNSEEN
    ) -> pd.DataFrame:
        """Empty but for the chosen rows."""
        explainer, folds = self.model.explainer(), np.broadcast_to(folds, len(frame))
        found = [
            replace(explainer, fold=None if fold == UNSEEN else int(fold)).reasons(
                frame.iloc[np.flatnonzero(chosen & (folds == fold))]
            )
            for fold in np.union1d(folds, UNSEEN)
        ]
        return pd.concat(found).reindex(frame.index)

    def can_score(self, stored: Log, file: CheckedFile) -> bool:
        # An override says that the file is to be used as it is.
        absent = [] if file.override else sorted(self.vital_columns - stored.columns(file))
        if absent:
            log.info(
                "%s is not scored: version %d needs %s, which the file or the table's settings "
                "lack. It waits for a champion that does not.",
                file.file,
                self.number,
                listing(absent),
            )
        return not absent

    def log_unseen(self) -> None:
        if self.unseen:
            counts = listing(f"{name}: {count:,}" for name, count in self.unseen.items())
            log.info("Rows with a category new to the champion, scored as unknown: %s", counts)
