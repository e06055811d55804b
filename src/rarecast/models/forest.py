"""Extra trees, grown by scikit-learn and kept as an XGBoost model.

scikit-learn can store a tree only as a pickle, and scores a forest one tree at a time.
"""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import xgboost
from scipy.special import expit
from sklearn.tree import ExtraTreeClassifier

from rarecast.models.compute import Compute
from rarecast.models.features import View
from rarecast.models.member import Fold

_ROWS_OF_A_CLASS = 8000
_EVENTS_PER_LEAF_ROW = 150
_NO_PARENT = 2**31 - 1


@dataclass(frozen=True)
class Forest:
    boosters: list[xgboost.Booster]
    floor: float  # where no tree votes for an event, the risk is small but not nil

    def logit(self, view: View, fold: int) -> np.ndarray:
        share = self.boosters[fold].inplace_predict(view.dense, predict_type="margin")
        return np.log((share + self.floor) / (1.02 - share))


def fit_forest(
    folds: list[Fold], compute: Compute, n_trees: int = 40, columns: str | float = "sqrt"
) -> Forest:
    def grow(index: int) -> xgboost.Booster:
        time, seed = compute.share(1 / (len(folds) - index)), compute.seed + index
        rows = folds[index].train.sample(_ROWS_OF_A_CLASS, np.random.default_rng(seed))
        x, draws = np.asfortranarray(rows.view.dense, np.float32), np.random.RandomState(seed)
        leaf = max(2, int(rows.y.sum()) // _EVENTS_PER_LEAF_ROW)
        trees: list[ExtraTreeClassifier] = []
        while len(trees) < n_trees and not (trees and time.is_late):
            tree = ExtraTreeClassifier(
                criterion="entropy", min_samples_leaf=leaf, max_features=columns, random_state=draws
            )
            trees.append(tree.fit(x, rows.y, rows.weight, check_input=False))
        return as_booster(trees)

    return Forest(compute.map(grow, range(len(folds))), 0.1 * float(expit(folds[0].train.log_odds)))


def as_booster(trees: list[ExtraTreeClassifier]) -> xgboost.Booster:
    """A model whose margin is the trees' mean probability, in XGBoost's documented JSON schema."""
    count, n_columns = len(trees), str(trees[0].n_features_in_)
    model = {
        "gbtree_model_param": {"num_parallel_tree": str(count), "num_trees": str(count)},
        "iteration_indptr": [0, count],
        "tree_info": [0] * count,
        "trees": [_tree(tree.tree_, index, count) for index, tree in enumerate(trees)],
    }
    learner = {
        "attributes": {},
        "gradient_booster": {"name": "gbtree", "model": model},
        "learner_model_param": {"base_score": "[0]", "num_class": "0", "num_feature": n_columns},
        "objective": {"name": "reg:squarederror", "reg_loss_param": {"scale_pos_weight": "1"}},
    }
    text = json.dumps({"learner": learner, "version": [3, 2, 0]})
    return xgboost.Booster({"nthread": 1}, model_file=bytearray(text, "ascii"))


def _tree(tree: Any, index: int, count: int) -> dict[str, Any]:
    # XGBoost finds a right child next to the left one, so the nodes are numbered anew.
    splits = np.flatnonzero(tree.children_left >= 0)
    children = np.column_stack([tree.children_left[splits], tree.children_right[splits]])
    old = np.append(0, children)
    new = np.argsort(old)
    is_leaf = tree.children_left[old] < 0
    left = np.where(is_leaf, -1, new[tree.children_left[old]])
    # scikit-learn goes left up to a double; XGBoost goes left below a float.
    nearest = tree.threshold[old].astype(np.float32)
    above = np.where(nearest > tree.threshold[old], nearest, np.nextafter(nearest, np.inf))
    zeros, unused = [0] * len(old), [0.0] * len(old)
    return {
        "id": index,
        "tree_param": {
            "num_feature": str(tree.n_features),
            "num_nodes": str(len(old)),
            "size_leaf_vector": "1",
        },
        "left_children": left.tolist(),
        "right_children": np.where(is_leaf, -1, left + 1).tolist(),
        "parents": np.append(_NO_PARENT, new[splits].repeat(2)).tolist(),
        "split_indices": np.maximum(tree.feature[old], 0).tolist(),
        "split_conditions": np.where(is_leaf, tree.value[old, 0, -1] / count, above).tolist(),
        "sum_hessian": tree.weighted_n_node_samples[old].tolist(),
        "default_left": zeros,
        "base_weights": unused,
        "loss_changes": unused,
    }
