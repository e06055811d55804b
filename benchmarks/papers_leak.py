"""Which leak, if any, gives the AUPRC of 0.97 to 1.00 that the ensemble paper reports on SECOM?

    RARECAST_DATA=... python benchmarks/papers_leak.py

Each arm is the paper's ensemble, at its default width and loss, on 25 columns and five splits.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from paper_tables import paper_table

from rarecast import synthesize
from rarecast.classifier.preparation import Labelled
from rarecast.metrics.ranking import auprc
from rarecast.models.compute import Compute, one_thread_each
from rarecast.models.design import Design
from rarecast.paper.search import SYNTHETIC_ROWS, Split, run_trial
from rarecast.studies.ensemble import PRUNED
from rarecast.studies.ensemble_fits import Network
from rarecast.studies.holdouts import pruned

ARMS = {
    "no leak": {},
    "no leak, with SMOTE": {"augmentation": "smote"},
    "columns selected before the split": {"select_first": True},
    "SMOTE before the split, tested on real rows": {"select_first": True, "smote_first": "real"},
    "SMOTE before the split, tested on both kinds": {"select_first": True, "smote_first": "all"},
    "gaps filled with their own class's mean": {"fill_by_class": True},
    "the same, with all 590 columns": {"fill_by_class": True, "columns": 590},
}


def trial(
    seed,
    augmentation="none",
    select_first=False,
    smote_first=None,
    fill_by_class=False,
    columns=PRUNED,
):
    X = paper_table("secom").drop(columns="time")
    y, n_real = X.pop("label").to_numpy(dtype=bool), len(X)
    if fill_by_class:
        X = X.fillna(X.groupby(y).transform("mean"))
    if select_first:
        X = X[pruned(coded(X, y, seed), np.ones(n_real, dtype=bool), columns).names]
    if smote_first:
        made = synthesize(X, y, SYNTHETIC_ROWS, method="smote", random_state=seed)
        X, y = pd.concat([X, made], ignore_index=True), np.append(y, [True] * len(made))
    table = coded(X, y, seed)
    tests = (table.fold == 0) & ((np.arange(len(y)) < n_real) | (smote_first == "all"))
    table = pruned(table, ~tests, columns)

    # On 590 columns the network would take minutes, so it gets one epoch there.
    setting = Network().setting if columns == PRUNED else replace(Network().setting, epochs=1)
    split = Split.of(table, ~tests, Design(), seed)
    model = run_trial(split, augmentation, [[setting]], Compute("cpu", 1, seed)).model
    risks = model.members.risks(table.codes[tests])
    return auprc(y[tests], risks @ model.weights), auprc(y[tests], risks[:, 0]), y[tests].sum()


def coded(X, y, seed):
    return replace(Labelled.of(X, y), groups=np.arange(len(y))).folded(seed)[1]


if __name__ == "__main__":
    print(f"{'':<48}ensemble      XGBoost  test events")
    for name, arm in ARMS.items():
        with one_thread_each():
            ensemble, trees, events = np.transpose([trial(seed, **arm) for seed in range(5)])
        figure = f"{ensemble.mean():.3f} ± {ensemble.std(ddof=1):.3f}"
        print(
            f"{name:<48}{figure} {trees.mean():7.3f} {events.mean():12.0f}",
            flush=True,
        )
