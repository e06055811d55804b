"""Lays a table out as folds for the members."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarecast.models.features import Basis, FoldFeatures, View
from rarecast.models.member import Compute, Fold, Rows
from rarecast.models.thinning import thin


@dataclass(frozen=True)
class Coded:
    """Labelled rows as codes, each with its group and fold."""

    codes: np.ndarray
    is_category: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    fold: np.ndarray

    @property
    def n_folds(self) -> int:
        return int(self.fold.max()) + 1


@dataclass(frozen=True)
class Folding:
    basis: Basis
    features: list[FoldFeatures]
    folds: list[Fold]
    kept: np.ndarray  # positions of the rows that were not thinned out
    weight: np.ndarray

    @classmethod
    def of(cls, table: Coded, kept: np.ndarray, weight: np.ndarray, basis: Basis) -> Self:
        rows = Rows(basis.apply(table.codes[kept]), table.y[kept], weight)
        features, folds = [], []
        for fold in range(table.n_folds):
            train, held = rows[table.fold[kept] != fold], rows[table.fold[kept] == fold]
            fitted = FoldFeatures.fit(train.view, train.y)
            features.append(fitted)
            folds.append(Fold(*(Rows(fitted.apply(r.view), r.y, r.weight) for r in (train, held))))
        return cls(basis, features, folds, kept, weight)

    @classmethod
    def thinned(cls, table: Coded, compute: Compute) -> Self:
        basis = Basis.fit(table.codes, table.is_category)
        return cls.of(table, *thin(table.codes, table.y, basis, compute), basis)

    def view(self, codes: np.ndarray, fold: int) -> View:
        return self.features[fold].apply(self.basis.apply(codes))

    def with_events(self, synthetic: list[np.ndarray]) -> list[Fold]:
        """The folds, each training on its own synthetic events too."""
        return [
            Fold(fold.train.plus_events(self.view(codes, index)), fold.held)
            for index, (fold, codes) in enumerate(zip(self.folds, synthetic, strict=True))
        ]
