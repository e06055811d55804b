"""Choosing an augmentation and fitting: the steps that the estimator and the stages share."""

import logging
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rarecast.augment.generators import generate_in_folds
from rarecast.augment.layout import Layout
from rarecast.augment.selection import Brief, select_augmentation, synthetic_counts
from rarecast.augment.task import IneligibleError
from rarecast.augment.verdicts import Selection
from rarecast.classifier.preparation import Encoder, Labelled, typical_row
from rarecast.errors import TooFewEventsError
from rarecast.models.compute import Compute, one_thread_each
from rarecast.models.design import Design, Family
from rarecast.models.ensemble import Ensemble, fit_ensemble, in_chunks
from rarecast.models.folding import Coded
from rarecast.models.student import Student, distil
from rarecast.paper.model import PaperEnsemble
from rarecast.paper.search import fit_paper
from rarecast.paper.simplex import THRESHOLD as PAPER_THRESHOLD
from rarecast.tables.spilling import Frame
from rarecast.tables.splits import (
    N_FOLDS,
    TORN,
    UNSEEN,
    fold_of_kin,
    forward_holdout,
    sample_classes,
)

log = logging.getLogger(__name__)

Scorer = Ensemble | Student | PaperEnsemble
_AUGMENTATION_SHARE = 0.2  # of a time budget
_PLENTY_OF_EVENTS = 1000
MOST_ROWS_FOR_THRESHOLD = 500_000


@dataclass(frozen=True)
class Model:
    encoder: Encoder
    scorer: Scorer
    threshold: float
    selection: Selection
    typical: np.ndarray | None = None  # a normal row's codes; a model of format 1 has none

    def risk(self, frame: Frame, compute: Compute) -> np.ndarray:
        return _risk(self.scorer, self.encoder.encode(frame), np.full(len(frame), UNSEEN), compute)

    def unlearned_risk(self, frame: Frame, folds: np.ndarray, compute: Compute) -> np.ndarray:
        """Risk that cannot be recalled from a row's entity or twin.

        A row whose kin lay in one fold is scored by that fold's models; an UNSEEN row by all;
        a TORN one by none.
        """
        return _risk(self.scorer, self.encoder.encode(frame), folds, compute)


def _risk(scorer: Scorer, codes: np.ndarray, folds: np.ndarray, compute: Compute) -> np.ndarray:
    risk = np.full(len(codes), np.nan)

    def score(rows: np.ndarray) -> None:
        fold = int(folds[rows[0]])
        risk[rows] = scorer.risk(codes[rows], None if fold == UNSEEN else fold)

    jobs = [
        rows
        for fold in np.unique(folds[folds >= UNSEEN])
        for rows in in_chunks(np.flatnonzero(folds == fold), codes.shape[1])
    ]
    with one_thread_each():
        compute.map(score, jobs)
    return risk


@dataclass(frozen=True)
class HeldOut:
    """For each labelled row, a score from models that did not learn from it.

    With a time column, only the forward holdout is scored, and the rest is NaN. So are the rows
    on which the paper's search chose its settings.
    """

    method: Literal["cross-fitted", "forward"]
    y: np.ndarray
    risk: np.ndarray
    flag: np.ndarray
    groups: np.ndarray
    fold: np.ndarray  # in the served model
    judge: Model  # that gave the scores: the served model, or that of the earlier rows
    judge_fold: np.ndarray  # whose models in it did
    is_new_entity: np.ndarray | None = None  # to the rows before a forward holdout


def choose_augmentation(
    rows: Labelled, brief: Brief, design: Design, compute: Compute
) -> Selection:
    """With a time column, the choice never sees the forward holdout."""
    if design.preset == "paper":
        return Selection(brief.setting, [])  # its search makes the choice, as it trains
    if rows.time is not None:
        rows = rows[~_holdout(rows, rows.time)]
    with one_thread_each():
        _, table = _folded(rows, design, compute)
        brief = replace(brief, thorough=design.is_thorough)
        return select_augmentation(table, brief, compute.share(_AUGMENTATION_SHARE))


def train(
    rows: Labelled, selection: Selection, design: Design, compute: Compute
) -> tuple[Model, HeldOut]:
    """A model of all rows, and the scores on which to judge it."""
    log.info("learning from %s rows with %s events", f"{len(rows.y):,}", f"{rows.y.sum():,}")
    share = 1 if rows.time is None else 0.5
    model, table, risk = _fit(rows, selection, design, compute.share(share))
    if rows.time is None:
        thresholds = compute.map(
            lambda others: _threshold(rows, others, risk, design),
            [table.fold != fold for fold in range(table.n_folds)],
        )
        flag = risk >= np.array(thresholds)[table.fold]
        return model, HeldOut(
            "cross-fitted", rows.y, risk, flag, table.groups, table.fold, model, table.fold
        )

    later = _holdout(rows, rows.time)
    risk, judge, folds = score_forward(rows, later, selection, design, compute)
    new = None
    if rows.entities is not None:
        new = (rows.entities >= 0) & ~np.isin(rows.entities, rows.entities[~later])
    flag = risk >= judge.threshold
    return model, HeldOut("forward", rows.y, risk, flag, rows.groups, table.fold, judge, folds, new)


def score_forward(
    rows: Labelled, later: np.ndarray, selection: Selection, design: Design, compute: Compute
) -> tuple[np.ndarray, Model, np.ndarray]:
    """Risk for the `later` rows from a model of the others, that model, and the folds used."""
    log.info("learning from the earlier rows, to test on the latest %s", f"{later.sum():,}")
    model, table, _ = _fit(rows[~later], selection, design, compute.share(0.6))
    folds = np.full(len(later), TORN)
    folds[later] = fold_of_kin(rows.groups[later], table.groups, table.fold)
    risk = np.full(len(later), np.nan)
    risk[later] = model.unlearned_risk(rows.frame[later], folds[later], compute)
    return risk, model, folds


def _fit(
    rows: Labelled, selection: Selection, design: Design, compute: Compute
) -> tuple[Model, Coded, np.ndarray]:
    encoder, table = _folded(rows, design, compute)
    risk, unscored = np.full(len(rows.y), np.nan), np.ones(len(rows.y), dtype=bool)
    scorer: Scorer
    with one_thread_each():
        if design.preset == "paper":
            scorer, selection, validated = fit_paper(table, selection.method, design, compute)
            unscored = ~validated
        else:
            synthetic = _synthetic(table, selection, compute)
            if design.preset == "slim":
                teacher, _ = fit_ensemble(table, synthetic, design, compute.share(0.25))
                scorer = distil(teacher, table, compute.share(0.85))
            else:
                scorer, risk = fit_ensemble(table, synthetic, design, compute)
                unscored = np.isnan(risk)
    # A timed table is judged on its latest rows. These scores only place its threshold, for which
    # a weighted sample can stand for the normal rows that were thinned out.
    most = len(rows.y) if rows.time is None else MOST_ROWS_FOR_THRESHOLD
    rng = np.random.default_rng(compute.seed)
    used, weight = sample_classes(rows.y | ~unscored, len(rows.y), most, rng)
    folds = np.full(len(rows.y), TORN)
    folds[used] = np.where(unscored, table.fold, TORN)[used]
    risk = np.where(unscored, _risk(scorer, table.codes, folds, compute), risk)
    threshold = _threshold(rows, used, risk, design, weight)
    typical = typical_row(table.codes, ~rows.y, table.is_category)
    return Model(encoder, scorer, threshold, selection, typical), table, risk


def _folded(rows: Labelled, design: Design, compute: Compute) -> tuple[Encoder, Coded]:
    # With twice the folds, each model learns from an eighth more of the scarce events.
    doubled = design.preset == "best" and rows.y.sum() < _PLENTY_OF_EVENTS
    return rows.folded(compute.seed, N_FOLDS * (1 + doubled))


def _synthetic(table: Coded, selection: Selection, compute: Compute) -> dict[Family, list]:
    if selection.method == "none":
        return {}
    layout = Layout.fit(table.codes, table.is_category, table.rules)
    try:
        counts = synthetic_counts(table, selection.amount)
        made = generate_in_folds(selection.method, table, layout, counts, compute.share(0.2))
    except IneligibleError as error:
        # With a time column, the choice was made on other rows than these.
        log.info("no synthetic events for these rows: %s", error)
        return {}
    return dict.fromkeys(selection.families, made)


def _threshold(
    rows: Labelled,
    used: np.ndarray,
    risk: np.ndarray,
    design: Design,
    weight: np.ndarray | None = None,
) -> float:
    if design.preset == "paper" and rows.flagging.is_default:
        return PAPER_THRESHOLD
    return rows.flagging.threshold(
        rows.y[used],
        risk[used],
        rows.rows_a_day,
        calibrated=design.preset != "paper",
        weight=weight,
    )


def _holdout(rows: Labelled, time: np.ndarray) -> np.ndarray:
    later = forward_holdout(time, rows.y)
    if rows.y[~later].sum() < N_FOLDS:
        raise TooFewEventsError(
            f"Only {rows.y[~later].sum()} events come before the latest rows, on which a timed "
            f"table is tested; at least {N_FOLDS} are needed. Add rows from more dates, or do "
            "without the time column."
        )
    return later
