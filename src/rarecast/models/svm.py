"""An RBF SVM on a capped sample, kept as its support vectors and scored by a matrix product."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from rarecast.models.compute import Compute
from rarecast.models.features import View
from rarecast.models.member import Fold
from rarecast.tables.splits import sample_classes

# Fitting costs at least the square of the rows.
MOST_EVENTS = 500
MOST_NORMALS = 1000
_ROWS_AT_ONCE = 256  # so that their kernel stays in the cache


@dataclass(frozen=True)
class KernelMachine:
    vectors: list[np.ndarray]
    coefficients: list[np.ndarray]
    intercept: np.ndarray
    gamma: np.ndarray

    def logit(self, view: View, fold: int) -> np.ndarray:
        """The margin; the blend calibrates it."""
        # -gamma * |x - v|^2 as one product. rbf_kernel goes through doubles, at thrice the cost.
        v = self.vectors[fold]
        x = view.dense.astype(v.dtype, copy=False)  # the paper's SVM needs doubles
        rows = np.column_stack([x, np.square(x).sum(axis=1), np.ones(len(x), np.float32)])
        vectors = np.vstack([-2 * v.T, np.ones(len(v), np.float32), np.square(v).sum(axis=1)])
        vectors *= -self.gamma[fold]
        margins = []
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            exponents = rows[start : start + _ROWS_AT_ONCE] @ vectors
            margins.append(np.exp(exponents, out=exponents) @ self.coefficients[fold])
        return np.concatenate(margins) + self.intercept[fold]


def fit_svm(
    folds: list[Fold], compute: Compute, sharpness: float = 0.5, size: int = 1
) -> KernelMachine:
    rng = np.random.default_rng(compute.seed)
    vectors, coefficients, intercepts, gammas = [], [], [], []
    for fold in folds:
        kept, _ = sample_classes(fold.train.y, size * MOST_EVENTS, size * MOST_NORMALS, rng)
        x, y = fold.train.view.dense[kept], fold.train.y[kept]
        gamma = sharpness / max(float(x.var(axis=0).sum()), 1e-6)
        machine = SVC(kernel="precomputed", class_weight="balanced", tol=0.01)
        machine.fit(rbf_kernel(x, gamma=gamma), y)
        vectors.append(x[machine.support_])
        coefficients.append(machine.dual_coef_[0].astype(np.float32))
        intercepts.append(machine.intercept_[0])
        gammas.append(gamma)
    return KernelMachine(vectors, coefficients, np.array(intercepts), np.array(gammas))
