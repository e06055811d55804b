"""The part of the encoding that learns from labels, and so from one fold's training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarecast.models.features import Scaler, View
from rarecast.models.member import Rows
from rarecast.models.pairs import Pairs
from rarecast.models.rates import Rates
from rarecast.tables.spilling import spans

MOST_TREE_COLUMNS = 200
MOST_DENSE_COLUMNS = 96
# A tree can ignore a doubtful pair. The other members cannot, and get only the clear ones.
CLEAR_GAIN = 6.0


@dataclass(frozen=True)
class FoldFeatures:
    tree_columns: np.ndarray
    dense_columns: np.ndarray
    pairs: Pairs
    clear_pairs: Scaler  # for as many of the best pairs as are clear
    rates: Rates

    @classmethod
    def fit(cls, base: Rows, trains: np.ndarray, rates: Rates, pair_seed: int | None) -> Self:
        """From the rows that `trains` marks. With no `pair_seed`, pairs are not searched for."""
        dense, y = base.view.dense, base.y[trains]
        # A copy of all of a wide table for each fold at once would not fit in memory.
        blocks = spans(dense.shape[1], len(y))
        relevance = np.concatenate([_relevance(dense[:, block][trains], y) for block in blocks])
        tree_columns = _best(relevance[: base.view.tree.shape[1]], MOST_TREE_COLUMNS)
        tree = base.view.tree[:, tree_columns][trains]
        narrowed = Rows(View(tree, tree), y, base.weight[trains])
        pairs = Pairs.none() if pair_seed is None else Pairs.find(narrowed, pair_seed)
        clear = Scaler.fit(pairs.apply(tree)[:, pairs.gains >= CLEAR_GAIN])
        return cls(tree_columns, _best(relevance, MOST_DENSE_COLUMNS), pairs, clear, rates)

    def for_trees(self, codes: np.ndarray, base_tree: np.ndarray) -> np.ndarray:
        tree = base_tree[:, self.tree_columns]
        return np.hstack([tree, self.pairs.apply(tree), self.rates.apply(codes)])

    def apply(self, codes: np.ndarray, base: View) -> View:
        """Both matrices end in the rates."""
        tree = self.for_trees(codes, base.tree)
        pairs, rates = np.split(tree[:, len(self.tree_columns) :], [len(self.pairs.terms)], axis=1)
        clear = self.clear_pairs.apply(pairs[:, : len(self.clear_pairs.knots)])
        return View(tree, np.hstack([base.dense[:, self.dense_columns], clear, rates]))


def _relevance(dense: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How much a column's level, or its distance from the middle, moves with the label."""
    centred_label = (y - y.mean()).astype(np.float32)
    level, spread = (
        (centred_label @ values) ** 2 / (values.var(axis=0) + 1e-6)
        for values in (dense, np.abs(dense))
    )
    return level + spread / 2


def _best(relevance: np.ndarray, most: int) -> np.ndarray:
    return np.sort(np.argsort(-relevance, kind="stable")[:most])
