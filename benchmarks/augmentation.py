"""Where synthetic events help the ensemble: on whole tables, and on tables cut to few events.

    RARECAST_DATA=... python benchmarks/augmentation.py

Exits 1 if "auto" is worse than "none" on average.
"""

import numpy as np
import pandas as pd
from public_tables import COMPARED, folds
from scoreboard import Scoreboard
from sklearn.metrics import average_precision_score

from rarecast import RareEventClassifier

SETTINGS = ("none", "auto", "smote", "copula")


def cut(X, y, n_events):
    """Only the training events are cut, so the test rows stay as many."""
    spare = np.random.default_rng(0).permutation(y.index[y == 1])[n_events:]
    return X.drop(spare), y.drop(spare)


def trials(name):
    for fold, (*whole, X_test, y_test) in enumerate(folds(name)):
        for events, (X, y) in (("all", whole), ("15 to 40", cut(*whole, (15, 25, 40)[fold]))):
            row = {"events": events, "table": name}
            for setting in SETTINGS:
                model = RareEventClassifier(
                    augmentation=setting, device="cpu", n_jobs=1, random_state=0
                )
                risk = model.fit(X, y).predict_proba(X_test)[:, 1]
                row[setting] = 100 * average_precision_score(y_test, risk)
                if setting == "auto":
                    row["augmented"] = model.augmentation_ != "none"
            yield row


def main():
    results = pd.DataFrame([row for name in COMPARED[:12] for row in trials(name)])
    gains = results[list(SETTINGS[1:])].sub(results["none"], axis=0)
    by_table = gains.groupby([results["table"], results["events"]], sort=False).mean()
    print("Points of AUPRC over none", by_table.unstack().round(1).to_string(), sep="\n")
    print(gains.groupby(results["events"]).agg(["mean", "sem"]).round(2), end="\n\n")
    board = Scoreboard()
    board.note(f"fits in which auto augments, of {len(results)}", results["augmented"].sum())
    board.at_least("auto over none, mean points", gains["auto"].mean(), 0)
    board.exit()


if __name__ == "__main__":
    main()
