"""elec2, month by month, through a workspace: the promotion policy against its first model.

    RARECAST_DATA=... python benchmarks/replay.py

Each month is scored by whichever model is serving before its labels come. Exits 1 unless the
policy does better.
"""

import logging
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from public_tables import load
from scoreboard import Scoreboard
from store import new_table

from rarecast.metrics.ranking import auprc
from rarecast.stages.champion import Version
from rarecast.stages.dispatch import run_stage

HALF_HOURS_A_MONTH, FIRST_MONTHS = 30 * 48, 3


def main():
    logging.disable(logging.INFO)
    board, rows = Scoreboard(), load("elec2")
    month = ((rows["time"] - rows["time"].min()) // HALF_HOURS_A_MONTH).clip(lower=FIRST_MONTHS - 1)
    (_, history), *months = rows.groupby(month)
    with tempfile.TemporaryDirectory() as folder:
        table, first, found = new_table(Path(folder), history, time="time"), None, []
        for number, batch in months:
            for stage in ("validate", "features", "augment", "train", "promote"):
                run_stage(stage, table)
            serving = Version.champion(table)
            first = first or serving
            y = batch["label"].to_numpy(dtype=bool)
            risks = [
                version.scores(batch)["probability"].to_numpy() for version in (serving, first)
            ]
            found.append(
                (
                    serving.number,
                    *(auprc(y, risk) for risk in risks),
                    *(np.mean((risk - y) ** 2) for risk in risks),
                )
            )
            _, ours, theirs, *_ = found[-1]
            print(f"month {number + 1:.0f}: version {serving.number}, {ours:.3f} to {theirs:.3f}")
            batch.to_csv(table.data / f"{number}.csv", index=False)
    found = pd.DataFrame(found, columns=["version", "ours", "first", "our_brier", "first_brier"])
    board.note(f"champions in {len(found)} months", found["version"].nunique())
    board.note("the first model's mean AUPRC", found["first"].mean())
    board.at_least("the policy's", found["ours"].mean(), np.nextafter(found["first"].mean(), 1))
    board.note("months in which it is better", (found["ours"] > found["first"]).sum())
    board.note(
        f"its Brier score (the first model's is {found['first_brier'].mean():.3f})",
        found["our_brier"].mean(),
    )
    board.exit()


if __name__ == "__main__":
    main()
