"""rarecast against AutoGluon and CatBoost on sixteen public tables, side by side on one core.

    RARECAST_DATA=... python benchmarks/peers.py PEERS_PYTHON RESULTS.jsonl

PEERS_PYTHON is the interpreter of the peers' environment. A run that was stopped goes on from
what RESULTS.jsonl holds. Exits 1 if a target is missed.
"""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
from processes import ONE_THREAD
from public_tables import COMPARED
from scipy.stats import gmean
from scoreboard import Scoreboard

PEERS = ["autogluon", "catboost"]


def measure(peers_python, results):
    results.touch()
    for table in COMPARED:
        for contender in [*PEERS, "default", "slim"]:
            if f'"table": "{table}", "contender": "{contender}"' in results.read_text():
                continue
            python = peers_python if contender in PEERS else sys.executable
            command = [python, Path(__file__).with_name("contender.py"), contender, table]
            lines = subprocess.check_output(command, env=os.environ | ONE_THREAD, text=True)
            results.write_text(results.read_text() + lines)


def judge(folds):
    by_fold = folds.pivot(index=["table", "fold"], columns="contender")
    mean = by_fold.groupby("table").mean().loc[list(COMPARED)]
    auprc, brier, fit, score = (mean[m] for m in ("auprc", "brier", "fit_cpu_s", "score_cpu_s"))
    print(pd.concat({"AUPRC": auprc.round(3), "fit, s": fit.round(1)}, axis=1).to_string())
    summary = {"AUPRC": auprc.mean(), "Brier": brier.mean(), "fit": fit.apply(gmean)}
    print(pd.DataFrame(summary | {"score": score.apply(gmean)}).round(4), end="\n\n")

    board = Scoreboard()
    board.at_least("mean AUPRC", auprc["default"].mean(), auprc[PEERS].mean().max() + 0.01)
    gap = (by_fold["auprc", "default"] - by_fold["auprc", "catboost"]).groupby("table")
    allowed = (2 * gap.sem()).fillna(0).clip(lower=0.02)
    board.note(f"worst table against CatBoost: {gap.mean().idxmin()}", gap.mean().min())
    board.at_most("tables too far behind CatBoost", (gap.mean() < -allowed).sum(), 0)
    board.at_most("mean Brier score", brier["default"].mean(), brier[PEERS].mean().min())
    cost = fit["default"] / fit["autogluon"]
    board.at_most("fit CPU over AutoGluon's, geometric mean", gmean(cost), 0.25)
    board.at_most(f"the same, on the worst table: {cost.idxmax()}", cost.max(), 0.5)
    board.note("fit CPU over CatBoost's, geometric mean", gmean(fit["default"] / fit["catboost"]))
    for other, times in (("default", 3), ("autogluon", 2)):
        faster = gmean(score[other] / score["slim"])
        board.at_least(f"slim scores, times faster than {other}", faster, times)
    board.at_most("AUPRC that slim loses", (auprc["default"] - auprc["slim"]).mean(), 0.01)
    board.exit()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    measure(sys.argv[1], Path(sys.argv[2]))
    judge(pd.read_json(sys.argv[2], lines=True))
