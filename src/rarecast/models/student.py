"""Distils the ensemble into one XGBoost model, which scores far faster."""

from dataclasses import dataclass

import numpy as np
import xgboost

from rarecast.models.compute import Compute
from rarecast.models.ensemble import Ensemble, in_chunks
from rarecast.models.features import Columns
from rarecast.models.fold_features import FoldFeatures
from rarecast.models.folding import Coded
from rarecast.tables.splits import sample_classes

MOST_ROUNDS = 250
_SETTINGS = {
    "objective": "binary:logistic", "max_depth": 6, "eta": 0.1, "min_child_weight": 1,
    "reg_lambda": 3, "subsample": 0.7, "colsample_bynode": 0.4, "nthread": 1,
}  # fmt: skip
_ROWS_OF_A_CLASS = 10_000
_FEWEST_ROUNDS = 5  # however late it is: one tree may not be shown the telling column
_MIXED_ROWS = 15_000


@dataclass(frozen=True)
class Pupil:
    features: FoldFeatures
    booster: xgboost.Booster


@dataclass(frozen=True)
class Student:
    columns: Columns
    served: Pupil
    of_folds: list[Pupil]  # each taught without its fold's rows, to judge the model fairly
    member_weights: dict[str, float]  # the teacher's

    def risk(self, codes: np.ndarray, fold: int | None = None) -> np.ndarray:
        pupil = self.served if fold is None else self.of_folds[fold]
        rows = pupil.features.for_trees(codes, self.columns.apply(codes))
        return np.asarray(pupil.booster.inplace_predict(rows), dtype=float)


def distil(teacher: Ensemble, table: Coded, compute: Compute) -> Student:
    columns = teacher.basis.columns
    folds: list[int | None] = [None, *range(table.n_folds)]

    def answers(codes: np.ndarray, fold: int | None) -> np.ndarray:
        chunks = in_chunks(codes, codes.shape[1])
        return np.concatenate([teacher.risk(chunk, fold) for chunk in chunks])

    def teach(fold: int | None) -> Pupil:
        time = compute.share(min(1, compute.threads / (len(folds) - folds.index(fold))))
        rng = np.random.default_rng(compute.seed)
        allowed = np.flatnonzero(table.fold != fold)
        kept, _ = sample_classes(table.y[allowed], _ROWS_OF_A_CLASS, _ROWS_OF_A_CLASS, rng)
        real = table.codes[allowed[kept]]
        real_risk = answers(real, fold)
        mixed = _mixed(real, real_risk, table.is_category, rng)
        risk = np.append(real_risk, answers(mixed, fold))

        features = teacher.features[fold or 0]
        chunks = in_chunks(np.vstack([real, mixed]), real.shape[1])
        rows = [features.for_trees(codes, columns.apply(codes)) for codes in chunks]
        lesson = xgboost.DMatrix(np.vstack(rows), risk, nthread=1)
        start = {"base_score": float(risk.mean()), "seed": compute.seed}
        booster = xgboost.Booster(_SETTINGS | start, [lesson])
        for boosting_round in range(MOST_ROUNDS):
            booster.update(lesson, boosting_round)
            if time.is_late and boosting_round >= _FEWEST_ROUNDS:
                break
        return Pupil(features, booster[:])

    served, *of_folds = compute.map(teach, folds)
    return Student(columns, served, of_folds, teacher.member_weights)


def _mixed(
    real: np.ndarray, risk: np.ndarray, is_category: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Rows near the risky real ones, so that the pupil sees the teacher's slope around them."""
    chance = np.sqrt(risk) / np.sqrt(risk).sum()
    own, other = (real[rng.choice(len(real), _MIXED_ROWS, p=chance)] for _ in range(2))
    share = rng.uniform(0, 0.5, (_MIXED_ROWS, 1)).astype(np.float32)
    swapped = np.where(rng.random(own.shape, dtype=np.float32) < share, other, own)
    # Swapping cells breaks relations between columns, which a blend of two rows keeps.
    between = own + share * (other - own)
    between = np.where(is_category | np.isnan(between), own, between)
    return np.where(rng.random((_MIXED_ROWS, 1)) < 0.5, swapped, between)
