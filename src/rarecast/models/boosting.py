"""XGBoost, with the folds boosted in step so that one pooled loss stops them all."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xgboost
from scipy.special import expit

from rarecast.metrics.ranking import log_loss
from rarecast.models.batched import EarlyStop
from rarecast.models.compute import Compute
from rarecast.models.features import View
from rarecast.models.member import Fold

DEEP = {"max_depth": 6, "eta": 0.08, "min_child_weight": 0.5, "reg_lambda": 5, "subsample": 0.8}
SHALLOW = {"max_depth": 3, "eta": 0.1, "min_child_weight": 0.5, "reg_lambda": 5, "subsample": 0.7}
_ROUNDS_PER_CHECK = 10
# Each round costs the GPU milliseconds in launches, whatever the table.
CELLS_FOR_GPU = 1_000_000


@dataclass(frozen=True)
class Boosted:
    boosters: list[xgboost.Booster]

    def logit(self, view: View, fold: int) -> np.ndarray:
        return np.asarray(self.boosters[fold].inplace_predict(view.tree, predict_type="margin"))


def fit_boosted(
    folds: list[Fold], compute: Compute, settings: dict[str, Any], most_rounds: int = 500
) -> Boosted:
    return compute.placed(
        partial(_boost, folds, settings, most_rounds),
        gpu_is_faster=folds[0].train.view.tree.size >= CELLS_FOR_GPU,
    )


def _boost(
    folds: list[Fold], settings: dict[str, Any], most_rounds: int, compute: Compute
) -> Boosted:
    n_columns = folds[0].train.view.tree.shape[1]
    settings = {
        "objective": "binary:logistic",
        "colsample_bytree": float(np.clip(3 / np.sqrt(n_columns), 0.15, 0.9)),
        "device": compute.device,
        "nthread": 1,
        "seed": compute.seed,
        # XGBoost's generator belongs to the thread, not the booster; this ties it to the round.
        "seed_per_iteration": True,
        "validate_parameters": False,
        **settings,
    }
    runs = []
    for fold in folds:
        train, held = (
            xgboost.DMatrix(rows.view.tree, rows.y, weight=rows.weight, nthread=1)
            for rows in (fold.train, fold.held)
        )
        start = {"base_score": float(expit(fold.train.log_odds))}
        runs.append((xgboost.Booster(settings | start, [train, held]), train, held, fold.held))

    def advance(done: int, index: int) -> float:
        booster, train, held, truth = runs[index]
        for boosting_round in range(done, done + _ROUNDS_PER_CHECK):
            booster.update(train, boosting_round)
        return log_loss(truth.y, booster.predict(held, output_margin=True), truth.weight)

    stop = EarlyStop(patience=max(3, round(0.24 / settings["eta"])))
    best_rounds = _ROUNDS_PER_CHECK
    for done in range(0, most_rounds, _ROUNDS_PER_CHECK):
        loss = sum(compute.map(partial(advance, done), range(len(runs))))
        if stop.is_best(loss):
            best_rounds = done + _ROUNDS_PER_CHECK
        if stop.done or compute.is_late:
            break

    boosters = [booster[:best_rounds] for booster, *_ in runs]
    for booster in boosters:
        booster.set_param({"device": "cpu", "nthread": 1})
    return Boosted(boosters)
