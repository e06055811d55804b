"""Time the commands that users run, and score three public tables through them.

    RARECAST_DATA=... python benchmarks/pipeline.py

Exits 1 if a target is missed.
"""

import os
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path

import pandas as pd
from public_tables import load
from scoreboard import Scoreboard
from sklearn.metrics import average_precision_score
from sklearn.model_selection import train_test_split

SCRIPTS = Path(sysconfig.get_path("scripts"))
AUPRC_FLOORS = {"secom": 0.15, "card_fraud": 0.78, "framingham": 0.28}


def run(folder, program, *arguments, **environment):
    """Seconds, and the peak GiB of the largest process."""
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as printed:
        child = subprocess.Popen(
            [SCRIPTS / program, *map(str, arguments)],
            cwd=folder,
            env=os.environ | environment,
            stdout=printed,
            stderr=printed,
        )
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            printed.seek(0)
            raise SystemExit(printed.read())
    return time.perf_counter() - started, usage.ru_maxrss / 2**20


def demo(scratch, board):
    root = scratch / "demo"
    board.note("init --demo, s", run(scratch, "rarecast", "init", root, "--demo")[0])
    board.at_most("demo, first dvc repro, s", run(root, "dvc", "repro")[0], 180)
    board.at_most("demo, dvc repro with nothing new, s", run(root, "dvc", "repro")[0], 10)
    board.at_most("rarecast --help, s", run(root, "rarecast", "--help")[0], 1)
    board.at_most("rarecast status, s", run(root, "rarecast", "status")[0], 1)
    board.note("demo, rarecast run with nothing new, s", run(root, "rarecast", "run")[0])


def through_a_workspace(scratch, name, rows):
    """The workspace, and the costs of `add` and the first `dvc repro`."""
    root = Path(tempfile.mkdtemp(dir=scratch))
    rows.to_csv(file := scratch / f"{name}.csv", index=False)
    run(scratch, "rarecast", "init", root)
    return (
        root,
        run(root, "rarecast", "add", name, file, "--label", "label"),
        run(root, "dvc", "repro"),
    )


def held_out_third(scratch, board, name):
    rows = load(name).drop(columns="time", errors="ignore")
    seen, unseen = train_test_split(rows, test_size=1 / 3, stratify=rows["label"], random_state=0)
    root, *_ = through_a_workspace(scratch, name, seen)
    unseen.to_csv(root / "unseen.csv", index=False)
    seconds, _ = run(root, "rarecast", "score", name, "unseen.csv", "-o", "scores.csv")
    risk = pd.read_csv(root / "scores.csv")["probability"]
    figure = average_precision_score(unseen["label"], risk)
    board.at_least(f"{name}, AUPRC on the held-out third", figure, AUPRC_FLOORS[name])
    board.note(f"{name}, rarecast score on {len(unseen):,} rows, s", seconds)


def whole_card_fraud(scratch, board):
    _, added, reproduced = through_a_workspace(scratch, "card_fraud", load("card_fraud"))
    board.at_most("card_fraud as CSV, add and dvc repro, s", added[0] + reproduced[0], 180)
    board.at_most("card_fraud as CSV, peak GiB", max(added[1], reproduced[1]), 2)


def main():
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as folder:
        demo(Path(folder), board)
        whole_card_fraud(Path(folder), board)
        for name in AUPRC_FLOORS:
            held_out_third(Path(folder), board, name)
    board.exit()


if __name__ == "__main__":
    main()
