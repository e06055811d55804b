"""Does the reported 95% interval cover the model's AUPRC on a very large fresh sample?

    python benchmarks/intervals.py [TRIALS_OF_EACH_KIND]

Exits 1 if it does so in under 9 of 10 trials.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit
from scoreboard import Scoreboard

from rarecast import RareEventClassifier
from rarecast.metrics.ranking import auprc

FRESH_ROWS = 100_000
# Rows, columns, the signal's strength and intercept, rows for each entity, and whether timed.
KINDS = {
    "25 events": (600, 10, 1.2, -4.4, 1, False),
    "80 events, a weak signal in 60 columns": (1500, 60, 0.5, -3.1, 1, False),
    "90 events, a strong signal": (3000, 12, 2.5, -7.8, 1, False),
    "120 events, five rows for each patient": (2000, 12, 1.0, -3.7, 5, False),
    "1,000 events": (12_000, 12, 1.2, -3.5, 1, False),
    "160 events, tested on the latest rows": (4000, 12, 1.2, -4.4, 1, True),
}


def table(rng, rows, columns, strength, intercept, visits):
    entity = np.arange(rows) // visits
    traits = rng.standard_normal((rows, columns + 1))[entity] * (visits > 1)
    x = (rng.standard_normal((rows, columns)) + traits[:, 1:]) / np.sqrt(1 + (visits > 1))
    signal = x[:, :4].sum(axis=1) / 1.5 + 0.7 * x[:, 4] * x[:, 5] + traits[:, 0] / 2
    y = rng.random(rows) < expit(strength * signal + intercept)
    return pd.DataFrame(x).add_prefix("x"), y, entity


def main():
    board, trials, everything = Scoreboard(), int(next(iter(sys.argv[1:]), 15)), []
    for number, (name, (rows, *shape, timed)) in enumerate(KINDS.items()):
        found = []
        for seed in range(trials):
            rng = np.random.default_rng([number, seed])
            X, y, entity = table(rng, rows, *shape)
            model = RareEventClassifier(random_state=seed, augmentation="none")
            model.fit(X, y, groups=entity, time=np.arange(rows) if timed else None)
            fresh, truth, _ = table(rng, FRESH_ROWS, *shape)
            figure = model.evaluate().overall
            true_auprc = auprc(truth, model.predict_proba(fresh)[:, 1])
            found.append((*figure.auprc_interval, figure.auprc, true_auprc))
        low, high, reported, true = np.array(found).T
        covered = (low <= true) & (true <= high)
        everything += list(covered)
        detail = (
            f"width {np.mean(high - low):.2f}, reported less true {np.mean(reported - true):+.3f}"
        )
        board.note(name, covered.mean(), detail)
    board.at_least(f"covered, of {len(everything)} trials", np.mean(everything), 0.9)
    board.exit()


if __name__ == "__main__":
    main()
