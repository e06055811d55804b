"""Whether the paper's parts would improve the default: each swapped in alone, on twelve tables.

RARECAST_DATA=... python benchmarks/ablation.py
"""

import time

import numpy as np
import pandas as pd
from public_tables import COMPARED, folds
from scipy.special import expit
from sklearn.metrics import average_precision_score

from rarecast.classifier.preparation import Labelled
from rarecast.models.blend import Blend
from rarecast.models.compute import Compute, one_thread_each
from rarecast.models.design import Design
from rarecast.models.folding import Folding
from rarecast.models.member import held_out_logits
from rarecast.models.portfolio import portfolio
from rarecast.paper.simplex import simplex_weights

CHANGES = {
    "default": {},
    "greedy seriation": {"seriation": "greedy"},
    "hierarchical seriation": {"seriation": "hierarchical"},
    "mutual-information seriation": {"seriation": "mutual_information"},
    "no positional embedding": {"positional_embedding": False},
    "focal grid": {"loss": "focal"},
    "class-balanced grid": {"loss": "class_balanced"},
}
COMPUTE = Compute("cpu", 1, 0)


def ablate(X, y, X_test, y_test):
    """For each change: the network's AUPRC, the ensemble's, and the network's CPU seconds."""
    encoder, table = Labelled.of(X, y.to_numpy(dtype=bool)).folded(0)
    folding = Folding.thinned(table, COMPUTE)
    views = [folding.view(encoder.encode(X_test), fold) for fold in range(table.n_folds)]
    held_y = np.concatenate([fold.held.y for fold in folding.folds])
    weight = np.concatenate([fold.held.weight for fold in folding.folds])

    def logits(fit):
        member = fit(folding.folds, COMPUTE)
        tested = np.mean([member.logit(view, fold) for fold, view in enumerate(views)], axis=0)
        return held_out_logits(member, folding.folds), tested

    def blended(members):
        held, tested = map(np.column_stack, zip(*members, strict=True))
        return Blend.fit(held, held_y, weight).logit(tested)

    others = {name: logits(fit) for name, fit in portfolio(Design())[0].items()}
    network = others.pop("network")
    for change, settings in CHANGES.items():
        started = time.process_time()
        changed = logits(portfolio(Design(**settings))[0]["network"])
        seconds = time.process_time() - started
        scores = changed[1], blended([changed, *others.values()])
        yield change, *(average_precision_score(y_test, score) for score in scores), seconds

    held, tested = [], []
    for member in (others["xgboost_deep"], others["svm"], network):
        calibration = Blend.fit(member[0][:, None], held_y, weight)
        held.append(expit(calibration.logit(member[0][:, None])))
        tested.append(expit(calibration.logit(member[1][:, None])))
    risk = np.column_stack(tested) @ simplex_weights(np.column_stack(held), held_y)
    yield "simplex over the paper's three", np.nan, average_precision_score(y_test, risk), np.nan


if __name__ == "__main__":
    with one_thread_each():
        rows = [row for name in COMPARED[:12] for row in ablate(*next(folds(name)))]
    results = pd.DataFrame(rows, columns=["change", "network", "ensemble", "seconds"])
    print(results.groupby("change", sort=False).mean().round(4))
