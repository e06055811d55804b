"""The default classifier against the ensemble paper's best AUPRC, on thirty random 80/20 splits.

    RARECAST_DATA=... python benchmarks/papers_default.py [TABLE...]

The published figure is from one split, so the mean may fall short by one split's standard
deviation. Exits 1 if it falls further.
"""

import sys

import numpy as np
from paper_tables import ENSEMBLE_TABLES, paper_table
from scoreboard import Scoreboard
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import train_test_split

from rarecast import RareEventClassifier

PUBLISHED = {"card_subset": 0.93, "thyroid": 0.96, "credit_default": 0.55}
SPLITS = 30


def figures(name, seed):
    X = paper_table(name).drop(columns="time", errors="ignore")
    y = X.pop("label")
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, stratify=y, random_state=seed)
    model = RareEventClassifier(device="cpu", n_jobs=1, random_state=seed).fit(X, y)
    risk = model.predict_proba(X_test)[:, 1]
    return average_precision_score(y_test, risk), f1_score(y_test, risk >= model.threshold_)


if __name__ == "__main__":
    board = Scoreboard()
    for name in sys.argv[1:] or ENSEMBLE_TABLES:
        auprc, f1 = np.transpose([figures(name, seed) for seed in range(SPLITS)])
        board.note(f"{name}: mean F1", f1.mean())
        board.note(f"{name}: SD of AUPRC over splits", spread := auprc.std(ddof=1))
        if name in PUBLISHED:
            board.at_least(f"{name}: mean AUPRC", auprc.mean(), PUBLISHED[name] - spread)
        else:
            board.note(f"{name}: mean AUPRC", auprc.mean())
    board.exit()
