"""Lays a table out as folds for the members."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rarecast.models.compute import Compute
from rarecast.models.features import Basis, View
from rarecast.models.fold_features import FoldFeatures
from rarecast.models.member import Fold, Rows
from rarecast.models.rates import Rates
from rarecast.models.thinning import thin
from rarecast.tables.rules import Rule


@dataclass(frozen=True)
class Coded:
    """Labelled rows as codes, each with its group and fold."""

    codes: np.ndarray
    is_category: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    fold: np.ndarray
    names: list[str]
    rules: tuple[Rule, ...] = ()  # for synthetic rows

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
    def of(
        cls,
        table: Coded,
        basis: Basis,
        kept: np.ndarray,
        weight: np.ndarray,
        compute: Compute,
        *,
        with_pairs: bool = True,
    ) -> Self:
        codes, fold_of_row = table.codes[kept], table.fold[kept]
        base = Rows(basis.apply(codes), table.y[kept], weight)

        def rates_without(*folds: int) -> Rates:
            allowed = ~np.isin(table.fold, folds)
            return Rates.fit(basis.columns, table.codes, table.y, allowed)

        def lay_out(fold: int) -> tuple[FoldFeatures, Fold]:
            trains = fold_of_row != fold
            pair_seed = compute.seed + fold if with_pairs and not compute.is_late else None
            features = FoldFeatures.fit(base, trains, rates_without(fold), pair_seed)
            rows = replace(base, view=features.apply(codes, base.view))
            # A training row's rates must not hold its own label, nor its entity's.
            if n_rates := len(basis.columns.wide):
                for other in np.unique(fold_of_row[trains]):
                    own = fold_of_row == other
                    rates = rates_without(fold, other).apply(codes[own])
                    rows.view.tree[own, -n_rates:] = rows.view.dense[own, -n_rates:] = rates
            return features, Fold(rows[trains], rows[~trains])

        features, folds = zip(*compute.map(lay_out, range(table.n_folds)), strict=True)
        return cls(basis, list(features), list(folds), kept, weight)

    @classmethod
    def thinned(cls, table: Coded, compute: Compute, generosity: float = 1.0) -> Self:
        basis = Basis.fit(table.codes, table.is_category)
        kept, weight = thin(table.codes, table.y, basis.columns, compute, generosity)
        return cls.of(table, basis, kept, weight, compute)

    def view(self, codes: np.ndarray, fold: int) -> View:
        return self.features[fold].apply(codes, self.basis.apply(codes))

    def with_events(self, synthetic: list[np.ndarray]) -> list[Fold]:
        """The folds, each training on its own synthetic events too."""
        return [
            Fold(fold.train.plus_events(self.view(codes, index)), fold.held)
            for index, (fold, codes) in enumerate(zip(self.folds, synthetic, strict=True))
        ]
