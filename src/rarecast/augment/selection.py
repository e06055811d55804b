"""Chooses an augmentation: measure each candidate, gate it, and keep it only if it helps."""

import logging
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rarecast.augment.fidelity import FEWEST_ROWS, Fidelity, judge_fidelity, tstr_auprc
from rarecast.augment.generators import GENERATORS, generate_in_folds
from rarecast.augment.task import IneligibleError
from rarecast.metrics.ranking import auprc
from rarecast.metrics.resampling import auprc_draws
from rarecast.models.boosting import fit_boosted
from rarecast.models.compute import Compute
from rarecast.models.features import Basis
from rarecast.models.folding import Coded, Folding
from rarecast.models.member import Fold
from rarecast.tables.splits import sample_classes

log = logging.getLogger(__name__)

SMALLEST_GAIN = 0.005
STANDARD_ERRORS = 2.0
_SCREEN = {"max_depth": 3, "eta": 0.25, "min_child_weight": 0.5, "reg_lambda": 5, "max_bin": 32}
_SCREEN_ROUNDS = 40
_TRAINED_ON = (1500, 3000)  # most events and normal rows
_JUDGED_ON = (5000, 30_000)

Outcome = Literal["chosen", "no gain", "failed the gate", "ineligible", "outdone"]


@dataclass(frozen=True)
class Verdict:
    method: str
    outcome: Outcome
    reason: str
    auprc: float | None = None  # of the screening model, out of fold
    fidelity: Fidelity | None = None


@dataclass(frozen=True)
class Selection:
    method: str
    verdicts: list[Verdict]


def select_augmentation(table: Coded, setting: str, compute: Compute) -> Selection:
    """`setting` is "auto", "none", or a method to use whether or not it helps."""
    if setting == "none":
        return Selection("none", [Verdict("none", "chosen", "The settings ask for none.")])

    screen = _Screen(table, compute)
    verdicts = []
    for method in GENERATORS if setting == "auto" else [setting]:
        verdicts.append(verdict := screen.judge(method, forced=setting != "auto"))
        log.info("%s: %s", method, verdict.reason)

    winners = [verdict for verdict in verdicts if verdict.outcome == "chosen"]
    best = max(winners, key=lambda verdict: verdict.auprc or 0, default=None)
    if best is None:
        none = Verdict("none", "chosen", "No candidate does clearly better.", screen.plain_auprc)
        return Selection("none", [none, *verdicts])
    lost = f"{best.method} is used instead."
    verdicts = [
        replace(v, outcome="outdone", reason=lost) if v in winners and v is not best else v
        for v in verdicts
    ]
    return Selection(best.method, [Verdict("none", "outdone", lost, screen.plain_auprc), *verdicts])


class _Screen:
    """A small XGBoost stands in for the ensemble, on the ensemble's own folds."""

    def __init__(self, table: Coded, compute: Compute) -> None:
        self._table = table
        # Too little work here to pay for a trip to the GPU, or for threads.
        self._compute = replace(compute, device="cpu", threads=1)
        self._generator_compute = compute
        self._rng = np.random.default_rng(compute.seed)
        basis = Basis.fit(table.codes, table.is_category)
        kept, weight = sample_classes(table.y, *_TRAINED_ON, self._rng)
        self._folding = Folding.of(table, basis, kept, weight, compute, with_pairs=False)

        judged, _ = sample_classes(table.y, *_JUDGED_ON, self._rng)
        judged = judged[np.argsort(table.fold[judged], kind="stable")]
        self._y, self._groups, self._fold = (
            table.y[judged],
            table.groups[judged],
            table.fold[judged],
        )
        self._views = [
            self._folding.view(table.codes[judged[self._fold == fold]], fold)
            for fold in range(table.n_folds)
        ]
        self._plain = self._scores(self._folding.folds)
        self.plain_auprc = auprc(self._y, self._plain)

    def judge(self, method: str, *, forced: bool) -> Verdict:
        try:
            synthetic = generate_in_folds(method, self._table, self._generator_compute)
        except IneligibleError as error:
            return Verdict(method, "ineligible", str(error))

        fidelity = self._fidelity(synthetic)
        if GENERATORS[method].learned and not forced and not (fidelity and fidelity.passed):
            faults = fidelity.reasons if fidelity else ["there are too few rows to measure"]
            reason = f"Refused: {'; '.join(faults)}."
            return Verdict(method, "failed the gate", reason, fidelity=fidelity)

        scores = self._scores(self._folding.with_events(synthetic))
        figure = auprc(self._y, scores)
        change = f"changes AUPRC by {figure - self.plain_auprc:+.3f}"
        if forced:
            return Verdict(
                method, "chosen", f"The settings ask for it; it {change}.", figure, fidelity
            )
        # Winning with each fold left out in turn means that no fold's held-out scores rest on
        # a choice that needed that fold's labels.
        if all(self._wins(scores, self._fold != fold) for fold in range(self._table.n_folds)):
            return Verdict(method, "chosen", f"It {change}, more than noise.", figure, fidelity)
        return Verdict(method, "no gain", f"It {change}: no gain beyond noise.", figure, fidelity)

    def _scores(self, folds: list[Fold]) -> np.ndarray:
        model = fit_boosted(folds, self._compute, _SCREEN, _SCREEN_ROUNDS)
        return np.concatenate([model.logit(view, fold) for fold, view in enumerate(self._views)])

    def _wins(self, scores: np.ndarray, rows: np.ndarray) -> bool:
        y, pair = self._y[rows], [scores[rows], self._plain[rows]]
        gain = auprc(y, pair[0]) - auprc(y, pair[1])
        if gain < SMALLEST_GAIN:
            return False
        augmented, plain = auprc_draws(y, pair, self._groups[rows], n_draws=200)
        return bool(gain > STANDARD_ERRORS * np.std(augmented - plain))

    def _fidelity(self, synthetic: list[np.ndarray]) -> Fidelity | None:
        table, folding = self._table, self._folding
        real = table.codes[table.y]
        # Each fold's generator stands in for the events that it did not see.
        unseen = np.bincount(table.fold[table.y])
        made = np.vstack([rows[:count] for rows, count in zip(synthetic, unseen, strict=True)])
        if len(made) < FEWEST_ROWS:
            return None
        without_real_events = [
            Fold(fold.train[~fold.train.y].plus_events(folding.view(rows, index)), fold.held)
            for index, (fold, rows) in enumerate(zip(folding.folds, synthetic, strict=True))
        ]
        tstr = tstr_auprc(without_real_events)
        return judge_fidelity(real, made, table.is_category, tstr, self._rng)
