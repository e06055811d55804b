"""What the presets, the time budget and a second core cost and gain.

    RARECAST_DATA=... python benchmarks/presets.py [best] [paper] [budget] [cores]

Exits 1 if a target is missed.
"""

import sys
import time

import numpy as np
from public_tables import folds
from scipy.stats import gmean
from scoreboard import Scoreboard
from simulated import simulated
from sklearn.metrics import average_precision_score

from rarecast import RareEventClassifier
from rarecast.classifier.preparation import Labelled
from rarecast.models.compute import Compute, one_thread_each
from rarecast.models.design import Design
from rarecast.paper.network import fit_paper_network
from rarecast.paper.search import AUGMENTATIONS, Split, grid

SIX = ("ai4i", "polish_bankruptcy", "ozone", "framingham", "mammography", "steel_plates")


def fitted(X, y, clock=time.perf_counter, n_jobs=1, **settings):
    started = clock()
    model = RareEventClassifier(device="cpu", n_jobs=n_jobs, random_state=0, **settings).fit(X, y)
    return clock() - started, model


def best(board):
    figures, longest = [], 0
    for name in SIX:
        X, y, X_test, y_test = next(folds(name))
        fits = [fitted(X, y), fitted(X, y, preset="best", time_budget=150)]
        figures.append(
            [average_precision_score(y_test, m.predict_proba(X_test)[:, 1]) for _, m in fits]
        )
        longest = max(longest, fits[1][0])
    default, thorough = np.mean(figures, axis=0)
    board.note("default, mean AUPRC on the first folds of six tables", default)
    board.at_least("best in 150 s, the same", thorough, 0.691)
    board.at_most("best, longest fit, s", longest, 150)


def paper(board):
    """One network of the search, the paper's own without augmentation, times their number."""
    design, compute, shares = Design("paper"), Compute("cpu", 1, 0), []
    n_networks = len(AUGMENTATIONS) * sum(map(len, grid(design)))
    for name in SIX:
        X, y, *_ = next(folds(name))
        table = Labelled.of(X, y.to_numpy(dtype=bool)).folded(0)[1]
        split = Split.of(table, np.ones(len(y), dtype=bool), design, 0)
        samples = split.samples(split.synthetic("none", compute))
        started = time.process_time()
        with one_thread_each():
            fit_paper_network(*samples, grid(design)[0][0], compute)
        search = n_networks * (time.process_time() - started)
        shares.append(fitted(X, y, time.process_time)[0] / search)
    board.at_most("default's fit CPU over the paper's search, geometric mean", gmean(shares), 0.01)
    board.note("the same, on the worst table", max(shares))


def budget(board):
    for name, preset, seconds in (
        ("ozone", "default", 1),
        ("ozone", "paper", 20),
        ("credit_default", "best", 10),
        ("credit_default", "slim", 10),
        ("card_fraud", "best", 20),
    ):
        taken, _ = fitted(*next(folds(name))[:2], preset=preset, time_budget=seconds)
        board.at_most(f"{name}, {preset} with a budget, s", taken, seconds)


def cores(board):
    tables = {name: next(folds(name))[:2] for name in ("credit_default", "card_fraud")}
    for name, (X, y) in (tables | {"300,000 simulated rows": simulated(300_000, 40)}).items():
        one, two = (min(fitted(X, y, n_jobs=n)[0] for _ in range(2)) for n in (1, 2))
        board.at_least(f"{name}, two cores' speed over one's ({one:.1f} s)", one / two, 1.6)


if __name__ == "__main__":
    parts, board = {part.__name__: part for part in (best, paper, budget, cores)}, Scoreboard()
    for name in sys.argv[1:] or parts:
        parts[name](board)
    board.exit()
