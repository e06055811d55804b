"""Time `rarecast score` with reasons and on a large file, and look for a planted cause.

    python benchmarks/explanations.py

Exits 1 if a target is missed.
"""

import logging
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from processes import run
from scoreboard import Scoreboard
from store import new_table

from rarecast.stages.champion import Version

CAUSES = {"x3": {"x3"}, "x11": {"x11"}, "pair": {"x20", "x21"}}


def table(count, seed):
    """Events have one of three causes: a high reading, a low one, or two that are high together."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.standard_normal((count, 30)).round(3)).add_prefix("x")
    causes = pd.DataFrame(
        {"x3": X["x3"] > 2.4, "x11": X["x11"] < -2.4, "pair": (X["x20"] > 1.3) & (X["x21"] > 1.3)}
    )
    label = rng.random(count) < np.where(causes.any(axis=1), 0.8, 0.003)
    return X.assign(label=label.astype(int)), causes


def main():
    logging.disable(logging.INFO)
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as folder:
        site = new_table(Path(folder), table(20_000, 0)[0])
        run(root := site.workspace.root, "dvc", "repro")
        champion, (fresh, causes) = Version.champion(site), table(60_000, 1)
        flagged = fresh[champion.scores(fresh)["flag"] == 1][:1000]
        started = time.perf_counter()
        champion.model.explain(flagged)
        board.at_most(
            f"explain() on {len(flagged):,} flagged rows of 30 columns, s",
            time.perf_counter() - started,
            10,
        )

        flagged.to_csv(root / "flagged.csv", index=False)
        spent = run(root, "rarecast", "score", "t", "flagged.csv", "-o", "out.csv", "--explain")
        board.at_most("the whole of `rarecast score --explain` on them, s", spent.wall, 10)
        reasons = pd.read_csv(root / "out.csv").set_axis(flagged.index)
        causes = causes.loc[flagged.index]
        alone = causes[causes.sum(axis=1) == 1].idxmax(axis=1)
        right = [
            set(reasons.loc[row, ["reason_1", "reason_2"]][: len(CAUSES[cause])]) == CAUSES[cause]
            for row, cause in alone.items()
        ]
        board.at_least(
            f"of {len(right)} rows with one cause, its columns come first", np.mean(right), 0.9
        )

        for count in (250_000, 2_000_000):
            with (root / "large.csv").open("w") as large:
                piece = table(250_000, 2)[0].to_csv(index=False)
                large.writelines([piece, *[piece.partition("\n")[2]] * (count // 250_000 - 1)])
            seconds, _, gib = run(root, "rarecast", "score", "t", "large.csv", "-o", "out.csv")
            board.note(f"`rarecast score` on {count:,} rows, CPU s (peak {gib:.2f} GiB)", seconds)
    board.exit()


if __name__ == "__main__":
    main()
