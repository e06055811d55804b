"""Choosing an augmentation and fitting: the steps that the estimator and the stages share."""

import logging
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from rarecast.augment.generators import generate_in_folds
from rarecast.augment.selection import Selection, select_augmentation
from rarecast.classifier.preparation import Encoder, Labelled
from rarecast.errors import TooFewEventsError
from rarecast.metrics.ranking import best_f1_threshold
from rarecast.models.devices import one_thread_each
from rarecast.models.ensemble import Ensemble, fit_ensemble
from rarecast.models.folding import Coded
from rarecast.models.member import Compute
from rarecast.tables.splits import N_FOLDS, UNSEEN, fold_of_kin, forward_holdout

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Model:
    encoder: Encoder
    ensemble: Ensemble
    threshold: float
    augmentation: str

    def risk(self, frame: pd.DataFrame) -> np.ndarray:
        with one_thread_each():
            return self.ensemble.risk(self.encoder.encode(frame)) if len(frame) else np.empty(0)

    def unlearned_risk(self, frame: pd.DataFrame, folds: np.ndarray) -> np.ndarray:
        """Risk that cannot be recalled from a row's entity or twin.

        A row whose kin lay in one fold is scored by that fold's models; an UNSEEN row by all;
        a TORN one by none.
        """
        risk = np.full(len(frame), np.nan)
        risk[folds == UNSEEN] = self.risk(frame[folds == UNSEEN])
        with one_thread_each():
            codes = self.encoder.encode(frame[folds >= 0])
            risk[folds >= 0] = self.ensemble.fold_risk(codes, folds[folds >= 0])
        return risk


@dataclass(frozen=True)
class HeldOut:
    """For each labelled row, a score from models that did not learn from it.

    With a time column, only the forward holdout is scored, and the rest is NaN.
    """

    method: Literal["cross-fitted", "forward"]
    y: np.ndarray
    risk: np.ndarray
    flag: np.ndarray
    groups: np.ndarray
    fold: np.ndarray  # in the served model
    is_new_entity: np.ndarray | None = None  # to the rows before a forward holdout


def choose_augmentation(rows: Labelled, setting: str, compute: Compute) -> Selection:
    """With a time column, the choice never sees the forward holdout."""
    if rows.time is not None:
        rows = rows[~_holdout(rows, rows.time)]
    with one_thread_each():
        return select_augmentation(rows.folded(compute.seed)[1], setting, compute)


def train(rows: Labelled, augmentation: str, compute: Compute) -> tuple[Model, HeldOut]:
    """A model of all rows, and the scores on which to judge it."""
    log.info("learning from %s rows with %s events", f"{len(rows.y):,}", f"{rows.y.sum():,}")
    model, table, risk = _fit(rows, augmentation, compute)
    if rows.time is None:
        flag = np.empty(len(risk), dtype=bool)
        for held in (table.fold == fold for fold in range(table.n_folds)):
            flag[held] = risk[held] >= best_f1_threshold(rows.y[~held], risk[~held])
        return model, HeldOut("cross-fitted", rows.y, risk, flag, table.groups, table.fold)

    later = _holdout(rows, rows.time)
    risk, threshold = score_forward(rows, later, augmentation, compute)
    new = None if rows.entities is None else ~np.isin(rows.entities, rows.entities[~later])
    return model, HeldOut("forward", rows.y, risk, risk >= threshold, rows.groups, table.fold, new)


def score_forward(
    rows: Labelled, later: np.ndarray, augmentation: str, compute: Compute
) -> tuple[np.ndarray, float]:
    """Risk for the `later` rows from a model of the others, and that model's threshold."""
    log.info("learning from the earlier rows, to test on the latest %s", f"{later.sum():,}")
    model, table, _ = _fit(rows[~later], augmentation, compute)
    risk = np.full(len(later), np.nan)
    folds = fold_of_kin(rows.groups[later], table.groups, table.fold)
    risk[later] = model.unlearned_risk(rows.frame[later], folds)
    return risk, model.threshold


def _fit(rows: Labelled, augmentation: str, compute: Compute) -> tuple[Model, Coded, np.ndarray]:
    encoder, table = rows.folded(compute.seed)
    with one_thread_each():
        plain = augmentation == "none"
        synthetic = None if plain else generate_in_folds(augmentation, table, compute)
        ensemble, risk = fit_ensemble(table, synthetic, compute)
    return Model(encoder, ensemble, best_f1_threshold(rows.y, risk), augmentation), table, risk


def _holdout(rows: Labelled, time: np.ndarray) -> np.ndarray:
    later = forward_holdout(time, rows.y)
    if rows.y[~later].sum() < N_FOLDS:
        raise TooFewEventsError(
            f"Only {rows.y[~later].sum()} events come before the latest rows, on which a timed "
            f"table is tested; at least {N_FOLDS} are needed. Add rows from more dates, or do "
            "without the time column."
        )
    return later
