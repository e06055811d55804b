"""Time the demo's first run and a public table's, and score three public tables by command.

    RARECAST_DATA=... python benchmarks/pipeline.py

Exits 1 if a target is missed.
"""

import tempfile
from pathlib import Path

import pandas as pd
from processes import run
from public_tables import load
from scoreboard import Scoreboard
from sklearn.metrics import average_precision_score
from sklearn.model_selection import train_test_split

AUPRC_FLOORS = {"secom": 0.15, "card_fraud": 0.78, "framingham": 0.28}


def demo(scratch, board):
    run(scratch, "rarecast", "init", root := scratch / "demo", "--demo")
    board.at_most("demo, first dvc repro, s", run(root, "dvc", "repro").wall, 180)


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
    run(root, "rarecast", "score", name, "unseen.csv", "-o", "scores.csv")
    risk = pd.read_csv(root / "scores.csv")["probability"]
    figure = average_precision_score(unseen["label"], risk)
    board.at_least(f"{name}, AUPRC on the held-out third", figure, AUPRC_FLOORS[name])


def whole_card_fraud(scratch, board):
    _, added, reproduced = through_a_workspace(scratch, "card_fraud", load("card_fraud"))
    board.at_most("card_fraud as CSV, add and dvc repro, s", added.wall + reproduced.wall, 180)
    board.at_most("card_fraud as CSV, peak GiB", max(added.gib, reproduced.gib), 2)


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
