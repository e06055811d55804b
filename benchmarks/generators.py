"""How well each generator's events pass for unseen real ones, without copying those that it saw.

    RARECAST_DATA=... python benchmarks/generators.py PEERS_PYTHON [METHOD...]

PEERS_PYTHON's environment needs ctgan. Exits 1 if a target is missed.
"""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from public_tables import load
from scipy.spatial.distance import cdist
from scipy.stats import rankdata
from scoreboard import Scoreboard
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict, train_test_split
from threadpoolctl import threadpool_limits

TABLES = ("pima", "glioma", "framingham", "thyroid", "ai4i", "card_fraud", "steel_plates")
PACKAGED = ("TVAE", "CTGAN")  # from the ctgan package
SLOW = ("tvae", "ctgan", "tabddpm", "forest_diffusion", *PACKAGED)
METHODS = ("auto", "flow_vae", "tabkde", "smote", "vae", *SLOW)
# Far from the seeds on which the generators' settings were chosen.
SEEDS = (100, 101, 102)
MOST_NORMALS = 2500  # in each half


def halves(name, seed):
    """The rows to learn from, their labels, and the unseen events."""
    rows = load(name).drop(columns="time", errors="ignore").drop_duplicates()
    seen, unseen = train_test_split(rows, test_size=0.5, stratify=rows["label"], random_state=seed)
    seen = pd.concat([seen[seen["label"] == 1], seen[seen["label"] == 0][:MOST_NORMALS]])
    return seen, seen.pop("label"), unseen[unseen["label"] == 1].drop(columns="label")


def generator(method):
    if method in PACKAGED:
        import ctgan
        import torch

        torch.set_num_threads(1)

        def make(X, y, count, seed):
            events = X[y == 1].fillna(X.median(numeric_only=True)).fillna(X.mode().iloc[0])
            discrete = [
                name for name in X if X[name].dtype.kind not in "if" or X[name].nunique() < 10
            ]
            model = getattr(ctgan, method)()
            model.set_random_state(seed)
            model.fit(events.astype(dict.fromkeys(discrete, object)), discrete)
            return model.sample(count).astype(X.dtypes)

        return make

    from rarecast import FlowVAESampler, synthesize

    if method == "flow_vae_paper":
        return lambda X, y, count, seed: FlowVAESampler(
            preset="paper", sampling_strategy={1: y.sum() + count}, device="cpu", random_state=seed
        ).fit_resample(X, y)[0][len(X) :]
    return lambda X, y, count, seed: synthesize(
        X, y, count, method=method, device="cpu", random_state=seed
    )


def judge(seen, unseen, made):
    """The forest's AUC, and the share of rows closer to a seen event than to an unseen one."""
    x = pd.get_dummies(pd.concat([seen, unseen, made])).to_numpy(dtype=float)
    is_made = np.arange(len(unseen) + len(made)) >= len(unseen)
    votes = cross_val_predict(
        RandomForestClassifier(200, random_state=0),
        x[len(seen) :],
        is_made,
        cv=StratifiedKFold(5, shuffle=True, random_state=0),
        method="predict_proba",
    )
    ranks = rankdata(np.nan_to_num(x, nan=-np.inf), axis=0)
    *real, synthetic = np.split(ranks, np.cumsum([len(seen), len(unseen)]))
    to_seen, to_unseen = (cdist(synthetic, r[: min(map(len, real))]).min(axis=1) for r in real)
    closer = np.mean((to_seen < to_unseen) + (to_seen == to_unseen) / 2)
    return roc_auc_score(is_made, votes[:, 1]), closer


def measure(method):
    """Mean AUC, share closer and CPU seconds."""
    make, results = generator(method), []
    for name in TABLES:
        for seed in SEEDS[:1] if method in (*SLOW, "flow_vae_paper") else SEEDS:
            X, y, unseen = halves(name, seed)
            started = time.process_time()
            with threadpool_limits(1):
                made = make(X, y, len(unseen), seed)
            seconds = time.process_time() - started
            results.append((*judge(X[y == 1], unseen, made), seconds))
    return np.mean(results, axis=0)


def main(peers_python, *methods):
    results = pd.DataFrame(columns=["auc", "closer", "seconds"], dtype=float)
    for method in methods or METHODS:
        if method in PACKAGED:
            script = f"import generators; print(*generators.measure({method!r}))"
            printed = subprocess.check_output(
                [peers_python, "-c", script], cwd=Path(__file__).parent
            )
            results.loc[method] = [float(word) for word in printed.split()]
        else:
            results.loc[method] = measure(method)
    print(results.round(3), end="\n\n")

    board = Scoreboard()
    for method, auc, share_of_time in (("auto", 0.65, 0.5), ("flow_vae", 0.70, 1)):
        if {method, "TVAE"} <= set(results.index):
            ours, limit = results.loc[method], share_of_time * results.loc["TVAE", "seconds"]
            board.at_most(f"{method}, AUC", ours["auc"], auc)
            board.at_most(f"{method}, share closer", ours["closer"], 0.6)
            board.at_most(f"{method}, CPU s", ours["seconds"], limit)
    board.exit()


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
