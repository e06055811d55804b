"""The paper's search: augmentation, width, loss and weights, all chosen on a tenth of the rows."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from rarecast.augment.generators import GENERATORS, generate
from rarecast.augment.layout import Layout
from rarecast.augment.task import IneligibleError
from rarecast.augment.vae import PUBLISHED
from rarecast.augment.verdicts import Selection, Verdict
from rarecast.errors import TooFewEventsError
from rarecast.metrics.ranking import auprc
from rarecast.models.compute import Compute
from rarecast.models.design import Design
from rarecast.models.folding import Coded
from rarecast.models.losses import FOCAL_GRID, LOG_LOSS
from rarecast.paper.model import (
    PaperEnsemble,
    PaperMembers,
    Scaling,
    Weighted,
    fit_paper_booster,
    fit_paper_svm,
)
from rarecast.paper.network import WIDTHS, PaperNetwork, Sample, Setting, fit_paper_network
from rarecast.paper.simplex import merit, simplex_weights
from rarecast.tables.splits import assign_folds

log = logging.getLogger(__name__)

AUGMENTATIONS = ("none", "smote", "adasyn", "vae")
SYNTHETIC_ROWS = 1000
_GENERATORS = GENERATORS | {"vae": GENERATORS["vae"].set(schedule=PUBLISHED)}
_VALIDATION_PARTS = 10


def grid(design: Design) -> list[list[Setting]]:
    """For each loss, a setting of each width."""
    balanced = design.loss == "class_balanced"
    return [
        [Setting(width, loss, design.positional_embedding, balanced) for width in WIDTHS]
        for loss in ([LOG_LOSS] if design.loss == "log" else FOCAL_GRID)
    ]


@dataclass(frozen=True)
class Split:
    """Some rows of a table, as the paper's training and validation sets."""

    table: Coded
    trains: np.ndarray
    validates: np.ndarray
    scaling: Scaling

    @classmethod
    def of(
        cls, table: Coded, rows: np.ndarray, design: Design, seed: int, standardise: bool = False
    ) -> Self:
        validates = np.zeros(len(rows), dtype=bool)
        try:
            parts = assign_folds(table.y[rows], table.groups[rows], seed, _VALIDATION_PARTS)
        except TooFewEventsError as error:
            raise TooFewEventsError(
                "The paper's validation split needs events and normal rows in at least 3 "
                "independent groups each. Add rows, or use the default preset."
            ) from error
        validates[rows] = parts == parts.max()
        trains = rows & ~validates
        seriation = "greedy" if design.seriation == "auto" else design.seriation
        scaling = Scaling.fit(table.codes[trains], table.is_category, seriation, standardise)
        return cls(table, trains, validates, scaling)

    def synthetic(self, augmentation: str, compute: Compute) -> np.ndarray:
        codes, y = self.table.codes, self.table.y
        if augmentation == "none":
            return codes[:0]
        layout = Layout.fit(codes, self.table.is_category, self.table.rules)
        orders = [(self.trains, SYNTHETIC_ROWS)]
        return generate(_GENERATORS[augmentation], codes, y, layout, orders, compute)[0]

    def samples(self, made: np.ndarray) -> tuple[Sample, Sample]:
        """To train on, with these synthetic events, and to validate on."""
        codes, y = self.table.codes, self.table.y
        train = np.vstack([codes[self.trains], made])
        train_y = np.append(y[self.trains], np.ones(len(made), dtype=bool))
        validation = self.scaling.apply(codes[self.validates]), y[self.validates]
        return (self.scaling.apply(train), train_y), validation


@dataclass(frozen=True)
class Trial:
    augmentation: str
    setting: Setting
    model: Weighted
    merit: tuple[float, float]  # F1 and AUPRC on the validation rows


def run_trial(
    split: Split, augmentation: str, settings: list[list[Setting]], compute: Compute
) -> Trial:
    """The width is chosen by AUPRC; the loss, and then the weights, by F1."""
    train, validation = split.samples(split.synthetic(augmentation, compute))
    booster = fit_paper_booster(train, validation, compute.share(0.15))
    svm = fit_paper_svm(train, compute.share(0.15))
    x, y = validation

    def networks(widths: list[Setting]) -> Iterator[tuple[Setting, PaperNetwork, np.ndarray]]:
        for setting in widths:
            network = fit_paper_network(train, validation, setting, compute)
            yield setting, network, network.risk(x)
            log.info("%s: fitted width %d with %s", augmentation, setting.width, setting.loss)
            if compute.is_late:
                return

    finalists = []
    for widths in settings:
        finalists.append(max(networks(widths), key=lambda one: auprc(y, one[2])))
        if compute.is_late:
            break
    setting, network, _ = max(finalists, key=lambda one: merit(y, one[2]))
    members = PaperMembers(split.scaling, booster, svm, network)
    risks = members.risks(split.table.codes[split.validates])
    weights = simplex_weights(risks, y)
    return Trial(augmentation, setting, Weighted(members, weights), merit(y, risks @ weights))


def fit_paper(
    table: Coded, augmentation: str, design: Design, compute: Compute
) -> tuple[PaperEnsemble, Selection, np.ndarray]:
    """The model, the verdict on each augmentation, and the rows on which they were chosen."""
    split = Split.of(table, np.ones(len(table.y), dtype=bool), design, compute.seed)
    searching = compute.share(0.5)
    trials: list[Trial] = []
    refusals = []
    for method in AUGMENTATIONS if augmentation == "auto" else [augmentation]:
        if trials and searching.is_late:
            refusals.append(Verdict(method, "not tried", "The time budget ran out before it."))
            continue
        try:
            trials.append(run_trial(split, method, grid(design), searching))
        except IneligibleError as error:
            refusals.append(Verdict(method, "ineligible", str(error)))
    trials = trials or [run_trial(split, "none", grid(design), searching)]
    best = max(trials, key=lambda trial: trial.merit)

    of_folds = []
    for fold in range(table.n_folds):
        part = Split.of(table, table.fold != fold, design, compute.seed)
        time = compute.share(0.8 / (table.n_folds - fold))
        try:
            of_folds.append(run_trial(part, best.augmentation, [[best.setting]], time).model)
        except IneligibleError:
            of_folds.append(run_trial(part, "none", [[best.setting]], time).model)

    verdicts = [_verdict(trial, trial is best) for trial in trials] + refusals
    selection = Selection(best.augmentation, verdicts)
    return PaperEnsemble(best.model, of_folds), selection, split.validates


def _verdict(trial: Trial, is_best: bool) -> Verdict:
    f1, figure = trial.merit
    loss = trial.setting.loss
    reason = (
        f"On the validation rows, F1 is {f1:.3f} and AUPRC {figure:.3f}, at width "
        f"{trial.setting.width}, gamma {loss.gamma} and alpha {loss.alpha}."
    )
    return Verdict(trial.augmentation, "chosen" if is_best else "outdone", reason)
