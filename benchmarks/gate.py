"""How often the fidelity gate passes fresh real events, and refuses five kinds of bad ones.

    RARECAST_DATA=... python benchmarks/gate.py [TRIALS]

Each trial halves a table's events. Exits 1 if a target is missed.
"""

import sys

import numpy as np
import pandas as pd
from generators import TABLES
from public_tables import load
from scoreboard import Scoreboard

from rarecast.augment.gate import run_gate
from rarecast.augment.layout import Layout
from rarecast.models.compute import one_thread_each
from rarecast.tables.codec import Codec

SIZES = {"15": 15, "40": 40, "half": None}


def cases(real, fresh, normals, is_category, rng):
    """Each kind of rows, and words of the check that should refuse it."""

    def jittered(rows):
        return rows + rng.normal(0, 0.05, rows.shape) * np.nanstd(real, axis=0) * ~is_category

    yield "fresh", fresh, ""
    yield "copies", rng.choice(real, len(real)), "copies"
    yield "near copies", jittered(real), "copies"
    yield "collapsed", jittered(rng.choice(fresh[:3], len(real))), "collapsed"
    yield "shuffled", rng.permuted(fresh, axis=0), "relations"
    yield "normal rows", rng.choice(normals, len(real), replace=False), "MMD"


def trials(name, count):
    rows = load(name).drop(columns="time", errors="ignore").drop_duplicates()
    is_event = rows.pop("label").to_numpy(dtype=bool)
    codec = Codec.fit(rows)
    codes, rng = codec.encode(rows, np.float64), np.random.default_rng(0)
    for label, size in SIZES.items():
        for trial in range(count):
            real, fresh = (h[:size] for h in np.array_split(rng.permutation(codes[is_event]), 2))
            for case, made, words in cases(real, fresh, codes[~is_event], codec.is_category, rng):
                if case == "fresh" or trial % 6 == 0:
                    layout = Layout.fit(np.vstack([real, made]), codec.is_category)
                    gate = run_gate(real, made, layout, codec.names, rng)
                    yield name, label, case, gate.passed, words in " ".join(gate.reasons)


def main(count=30):
    with one_thread_each():
        rows = [row for name in TABLES for row in trials(name, count)]
    results = pd.DataFrame(rows, columns=["table", "events", "case", "passed", "named"])
    print(results.pivot_table("passed", "case", "events", sort=False).round(3), end="\n\n")
    board, whole = Scoreboard(), results[results["events"] == "half"]
    fresh = results[results["case"] == "fresh"]
    board.at_least(f"fresh events passed, of {len(fresh)} trials", fresh["passed"].mean(), 0.98)
    for case, found in whole[whole["case"] != "fresh"].groupby("case", sort=False):
        board.at_least(f"{case}: refused, on half of the events", 1 - found["passed"].mean(), 0.95)
        board.note(f"{case}: refused by the check meant for it", found["named"].mean())
    board.exit()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
