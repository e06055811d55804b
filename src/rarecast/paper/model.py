"""The paper's model: a weighted mean of XGBoost's, an SVM's and the network's probabilities."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import xgboost
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.svm import SVC

from rarecast.models.boosting import CELLS_FOR_GPU
from rarecast.models.compute import Compute
from rarecast.models.features import Columns, View
from rarecast.models.seriation import seriate
from rarecast.models.svm import KernelMachine
from rarecast.paper.network import PaperNetwork, Sample
from rarecast.tables.splits import sample_classes

MEMBERS = ("xgboost", "svm", "network")
SVM_ROWS = 10_000
_BOOSTING = {"objective": "binary:logistic", "max_depth": 6, "eta": 0.05}
# With a time budget, the rows whose SVM takes about a second. Its cost is quadratic.
_SVM_ROWS_IN_A_SECOND = 1500


@dataclass(frozen=True)
class Scaling:
    """Mean imputation, min-max scaling or standardising, and seriation."""

    columns: Columns
    mean: np.ndarray
    low: np.ndarray
    span: np.ndarray
    order: np.ndarray

    @classmethod
    def fit(
        cls, codes: np.ndarray, is_category: np.ndarray, seriation: str, standardise: bool = False
    ) -> Self:
        columns = Columns.fit(codes, is_category)
        values = columns.apply(codes).astype(float)
        mean, low = np.nanmean(values, axis=0), np.nanmin(values, axis=0)
        span = np.nanmax(values, axis=0) - low
        if standardise:
            low, span = mean, np.nanstd(values, axis=0)
        order = seriate(np.where(np.isnan(values), mean, values), seriation)
        return cls(columns, mean, low, np.where(span > 0, span, 1), order)

    def apply(self, codes: np.ndarray) -> np.ndarray:
        values = self.columns.apply(codes)
        scaled = (np.where(np.isnan(values), self.mean, values) - self.low) / self.span
        return np.ascontiguousarray(scaled[:, self.order].clip(-1e3, 1e3), dtype=np.float32)


@dataclass(frozen=True)
class PaperMembers:
    scaling: Scaling
    booster: xgboost.Booster
    svm: KernelMachine
    network: PaperNetwork

    def risks(self, codes: np.ndarray) -> np.ndarray:
        """(rows, members)."""
        x = self.scaling.apply(codes)
        return np.column_stack([shallow_risks(self.booster, self.svm, x), self.network.risk(x)])


def shallow_risks(booster: xgboost.Booster, svm: KernelMachine, x: np.ndarray) -> np.ndarray:
    return np.column_stack([booster.inplace_predict(x), expit(svm.logit(View(x, x), 0))])


@dataclass(frozen=True)
class Weighted:
    members: PaperMembers
    weights: np.ndarray


@dataclass(frozen=True)
class PaperEnsemble:
    served: Weighted
    of_folds: list[Weighted]  # the chosen setting, refitted without each fold, to judge it fairly

    @property
    def member_weights(self) -> dict[str, float]:
        return dict(zip(MEMBERS, self.served.weights.tolist(), strict=True))

    def risk(self, codes: np.ndarray, fold: int | None = None) -> np.ndarray:
        model = self.served if fold is None else self.of_folds[fold]
        return (model.members.risks(codes) @ model.weights).clip(0, 1)


class _Deadline(xgboost.callback.TrainingCallback):
    def __init__(self, compute: Compute) -> None:
        self._compute = compute

    def after_iteration(self, model: object, epoch: int, evals_log: object) -> bool:
        return self._compute.is_late


def fit_paper_booster(train: Sample, validation: Sample, compute: Compute) -> xgboost.Booster:
    return compute.placed(
        partial(_boost, train, validation), gpu_is_faster=train[0].size >= CELLS_FOR_GPU
    )


def _boost(train: Sample, validation: Sample, compute: Compute) -> xgboost.Booster:
    rows, held = (xgboost.DMatrix(x, y, nthread=compute.threads) for x, y in (train, validation))
    booster = xgboost.train(
        _BOOSTING | {"nthread": compute.threads, "seed": compute.seed, "device": compute.device},
        rows,
        num_boost_round=500,
        evals=[(held, "validation")],
        verbose_eval=False,
        callbacks=[xgboost.callback.EarlyStopping(rounds=30, save_best=True), _Deadline(compute)],
    )
    booster.set_param({"device": "cpu", "nthread": 1})
    return booster


def fit_paper_svm(train: Sample, compute: Compute) -> KernelMachine:
    """An RBF SVM whose margin is already Platt-scaled."""
    x, y = train
    most = min(SVM_ROWS, _SVM_ROWS_IN_A_SECOND * np.sqrt(max(compute.seconds_left, 0.02)))
    n_events, n_normals = (max(5, round(most * share)) for share in (y.mean(), 1 - y.mean()))
    kept, _ = sample_classes(y, n_events, n_normals, np.random.default_rng(compute.seed))
    x, y = x[kept], y[kept]

    gamma = 1 / (x.shape[1] * max(float(x.var()), 1e-12))
    machine = SVC(C=1, gamma=gamma).fit(x, y)
    if (n_splits := min(5, *np.bincount(y))) > 1:
        splits = StratifiedKFold(n_splits, shuffle=True, random_state=compute.seed)
        margins = cross_val_predict(machine, x, y, cv=splits, method="decision_function")
    else:
        margins = machine.decision_function(x)
    spread = max(float(margins.std()), 1e-12)
    platt = LogisticRegression(C=100).fit(margins[:, None] / spread, y)
    slope = platt.coef_[0, 0] / spread
    return KernelMachine(
        # Margins of an unweighted SVM can differ only in their last float32 digits.
        [x[machine.support_].astype(float)],
        [slope * machine.dual_coef_[0]],
        slope * machine.intercept_ + platt.intercept_,
        np.array([gamma]),
    )
