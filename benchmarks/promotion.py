"""Thirty simulated nights under the promotion test, and under "promote if the score is higher".

    python benchmarks/promotion.py [TRIALS]

Each night brings 1% more rows and a newly trained challenger. A model's score for a row is the
row's signal, an error that all models share, and an error of its own. The champion's scores stay
as they were first given. Exits 1 if a target is missed.
"""

import sys

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr
from scoreboard import Scoreboard

from rarecast.metrics.contest import Paired
from rarecast.metrics.ranking import auprc

NIGHTS, EVENT_RATE, CHAMPION_AUPRC = 30, 0.05, 0.5
# Of a score's error variance. Two refits of the ensemble have about 0.04.
OWN_ERROR = 0.15
# Lucky folds flatter a model, by about as much again as the luck of the rows.
FOLD_LUCK = 1.5


def separation(wanted):
    """How far apart the classes' scores lie in a model with this AUPRC."""
    cuts = np.linspace(-8, 12, 4001)

    def true_auprc(gap):
        caught, alarms = EVENT_RATE * ndtr(gap - cuts), (1 - EVENT_RATE) * ndtr(-cuts)
        return np.trapezoid(caught / (caught + alarms) * np.exp(-((cuts - gap) ** 2) / 2), cuts)

    return brentq(lambda gap: true_auprc(gap) / np.sqrt(2 * np.pi) - wanted, 0, 6)


def trial(seed, events, gain, naive):
    """The nights on which a challenger was promoted. One that differs is followed to its first."""
    rng = np.random.default_rng([seed, events])
    sizes = (events / EVENT_RATE * (1 + 0.01 * np.arange(NIGHTS))).astype(int)
    y = rng.permutation(sizes[-1]) < EVENT_RATE * sizes[-1]
    shared = rng.normal(0, np.sqrt(1 - OWN_ERROR), len(y))

    def model(gap):
        gap += rng.normal(0, FOLD_LUCK * np.sqrt(OWN_ERROR / events))
        return 1 / (1 + np.exp(4 - gap * y - shared - rng.normal(0, np.sqrt(OWN_ERROR), len(y))))

    champion, gap = model(separation(CHAMPION_AUPRC)), separation(CHAMPION_AUPRC + gain)
    nights, look = [], 0
    for night, size in enumerate(sizes, 1):
        challenger, look = model(gap), look + 1
        paired = Paired(y[:size], challenger[:size], champion[:size], np.arange(size))
        is_higher = auprc(paired.y, paired.challenger) > auprc(paired.y, paired.champion)
        if is_higher and (naive or paired.compare(look).result == "better"):
            nights, champion, look = [*nights, night], challenger, 0
            if gain:
                break
    return nights


def main():
    board, trials = Scoreboard(), int(next(iter(sys.argv[1:]), 200))

    def runs(events, gain):
        return [
            [trial(seed, events, gain, naive) for seed in range(trials)] for naive in (False, True)
        ]

    def share(found, by_night=NIGHTS):
        return np.mean([bool(nights) and nights[0] <= by_night for nights in found])

    for events in (1000, 200):
        ours, naive = (sum(map(len, found)) / trials / NIGHTS for found in runs(events, 0))
        board.at_most(
            f"{events} events, no change: nights that promote (naive {naive:.3f})", ours, 0.05
        )
        ours, naive = map(share, runs(events, -0.02))
        board.at_most(f"  2 points worse: trials that promote it (naive {naive:.3f})", ours, 0.02)
        ours, naive = runs(events, 0.05)
        name = f"  5 points better: promoted (naive {share(naive):.3f})"
        board.at_least(name, share(ours), 0.9) if events == 1000 else board.note(name, share(ours))
        board.note(f"    on the first night (naive {share(naive, 1):.3f})", share(ours, 1))
    board.exit()


if __name__ == "__main__":
    main()
