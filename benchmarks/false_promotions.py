"""How often a first model of pure noise passes the 1% test, and how optimistic its figure is.

python benchmarks/false_promotions.py [TRIALS]
"""

import sys

import numpy as np
import pandas as pd
from scipy.stats import binom
from scoreboard import Scoreboard
from sklearn.metrics import average_precision_score

from rarecast import RareEventClassifier

# Independent rows, events among them, columns, and near-identical visits by each.
SHAPES = [(1000, 30, 10, 1), (300, 40, 100, 1), (100, 25, 10, 5)]


def trial(seed):
    """The p-value, the reported AUPRC, and that of a random ranking."""
    count, events, columns, visits = SHAPES[seed % len(SHAPES)]
    rng = np.random.default_rng(seed)
    entity = np.arange(count).repeat(visits)
    X = rng.normal(size=(count, columns))[entity] + rng.normal(0, 0.01, (len(entity), columns))
    y = (rng.permutation(count) < events)[entity]
    model = RareEventClassifier(n_jobs=1, random_state=seed).fit(pd.DataFrame(X), y, groups=entity)
    evaluation = model.evaluate()
    random = np.mean([average_precision_score(y, rng.random(count)[entity]) for _ in range(20)])
    return evaluation.chance_p_value, evaluation.overall.auprc, random


def main(trials=300):
    p_values, reported, random = np.transpose([trial(seed) for seed in range(trials)])
    board = Scoreboard()
    # A true rate of 1% stays within this count 19 times in 20.
    board.at_most(f"promoted, of {trials}", np.sum(p_values <= 0.01), binom.ppf(0.95, trials, 0.01))
    board.note("share with p under 0.05", np.mean(p_values <= 0.05))
    board.note("mean reported AUPRC, less a random ranking's", np.mean(reported - random))
    board.exit()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
