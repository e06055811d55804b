"""A ridge logistic model."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from rarecast.models.compute import Compute
from rarecast.models.features import View
from rarecast.models.member import Fold


@dataclass(frozen=True)
class Linear:
    coefficients: list[np.ndarray]
    intercept: np.ndarray

    def logit(self, view: View, fold: int) -> np.ndarray:
        return view.dense @ self.coefficients[fold] + self.intercept[fold]


def fit_linear(folds: list[Fold], compute: Compute) -> Linear:
    models = [
        LogisticRegression(C=0.1, solver="newton-cholesky", tol=1e-3).fit(
            fold.train.view.dense.astype(float), fold.train.y, fold.train.weight
        )
        for fold in folds
    ]
    return Linear(
        [model.coef_[0].astype(np.float32) for model in models],
        np.concatenate([model.intercept_ for model in models]),
    )
