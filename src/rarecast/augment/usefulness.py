"""What a model makes of synthetic events: TSTR, and counterfactual plausibility."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rarecast.metrics.ranking import auprc
from rarecast.models.boosting import Boosted, fit_boosted
from rarecast.models.compute import Compute
from rarecast.models.features import View
from rarecast.models.folding import Folding
from rarecast.models.linear import fit_linear
from rarecast.models.member import Fold

_QUICK = {"max_depth": 3, "eta": 0.25, "min_child_weight": 0.5, "reg_lambda": 5, "max_bin": 32}
_QUICK_ROUNDS = 40
_COLUMNS_CHANGED = 8
_CPU = Compute("cpu", 1, 0)


def fit_quick_trees(folds: list[Fold], compute: Compute) -> Boosted:
    return fit_boosted(folds, compute, _QUICK, _QUICK_ROUNDS)


@dataclass(frozen=True)
class Usefulness:
    """All None without normal rows."""

    tstr_auprc: float | None = None
    tstr_gap: float | None = None  # what the same model gains from the real events instead
    plausibility: float | None = None


class Examiner:
    """Holds the models of real rows, against which each candidate's rows are set."""

    def __init__(self, folding: Folding) -> None:
        self._folding = folding
        self._real_auprc = _linear_auprc(folding.folds)

    def examine(self, synthetic: list[np.ndarray], *, in_detail: bool) -> Usefulness:
        """`synthetic` has each fold's events, as codes."""
        views = [self._folding.view(codes, fold) for fold, codes in enumerate(synthetic)]
        tstr = _linear_auprc(
            [
                Fold(fold.train[~fold.train.y].plus_events(view), fold.held)
                for fold, view in zip(self._folding.folds, views, strict=True)
            ]
        )
        plausibility = self._plausibility(views) if in_detail else None
        return Usefulness(tstr, self._real_auprc - tstr, plausibility)

    @cached_property
    def _trees(self) -> Boosted:
        return fit_quick_trees(self._folding.folds, _CPU)

    def _plausibility(self, views: list[View]) -> float | None:
        """1 where setting a column to its normal value moves both kinds of event alike."""
        responses = []
        for index, (fold, made) in enumerate(zip(self._folding.folds, views, strict=True)):
            booster = self._trees.boosters[index]
            reliance = booster.get_score(importance_type="total_gain")
            normals, events = fold.train.view.tree[~fold.train.y], fold.held.view.tree[fold.held.y]
            for name in sorted(reliance, key=lambda name: -reliance[name])[:_COLUMNS_CHANGED]:  # type: ignore[operator]
                column = int(name[1:])
                usual = np.sort(normals[:, column])[len(normals) // 2]
                moves = []
                for rows in (events, made.tree[:1000]):
                    changed = np.where(np.arange(rows.shape[1]) == column, usual, rows)
                    before, after = (
                        booster.inplace_predict(x, predict_type="margin") for x in (rows, changed)
                    )
                    moves.append(np.mean(before - after))
                responses.append(moves)
        if not np.any(responses):
            return None
        real, synthetic = np.transpose(responses)
        return float(1 - np.abs(real - synthetic).sum() / np.abs(responses).sum())


def _linear_auprc(folds: list[Fold]) -> float:
    """The mean over folds, whose intercepts need not agree."""
    model = fit_linear(folds, _CPU)
    figures = [
        auprc(fold.held.y, model.logit(fold.held.view, index), fold.held.weight)
        for index, fold in enumerate(folds)
        if fold.held.y.any()
    ]
    return float(np.mean(figures))
