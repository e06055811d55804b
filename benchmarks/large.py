"""Two nights of large, wide and many tables: each stage's CPU seconds and peak memory.

    python benchmarks/large.py [PART ...] [--rows 500000 5000000] [--keep FOLDER]

The parts are csv, built (Parquet files, with a window and a join), wide and many.
Exits 1 if a target is missed.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from processes import run
from pyarrow import csv, parquet
from scipy.optimize import brentq
from scipy.special import expit
from scoreboard import Scoreboard

from rarecast.metrics.ranking import auprc
from rarecast.registry.history import Card, History
from rarecast.store.scores import ScoreLog
from rarecast.workspace.paths import Table, Workspace

STAGES = ("validate", "features", "monitor", "augment", "train", "promote", "score")
PARTS = ("csv", "built", "wide", "many")
MOST_GIB = 4
START, YEAR = np.datetime64("2024-01-01T00:00:00"), 365 * 86_400
LEVELS = {"channel": 4, "country": 40, "merchant": 2000}
FEATURES = """features:
- {join: cards, by: card, time: updated}
- {window: 30d, by: card, column: x0, stats: [count, sum, std, distinct]}
"""
# A child's peak counts this process's memory at the time it starts, so little is made at once.
CELLS_AT_ONCE = 2_000_000


class Simulation:
    """Payments at an even pace, `rows` in the first year, with ten for each card."""

    def __init__(self, rows, columns, rate, seed=0):
        self.rows, self.numbers, self.seed = rows, columns - len(LEVELS), seed
        rng = np.random.default_rng(seed)
        self.effects = {name: rng.normal(0, 0.4, count) for name, count in LEVELS.items()}
        odds = self._log_odds(*self._causes(rng, 300_000, 6))
        self.intercept = brentq(lambda shift: expit(odds + shift).mean() - rate, -40, 5)

    def _causes(self, rng, count, numbers):
        levels = {name: (n * rng.random(count) ** 2).astype(int) for name, n in LEVELS.items()}
        return rng.normal(size=(numbers, count)).round(3), levels

    def _log_odds(self, x, levels):
        smooth = 1.3 * x[0] - x[1] + 0.8 * x[2] * x[3] + 0.9 * np.abs(x[4]) + 1.5 * (x[5] > 1.2)
        return smooth + sum(self.effects[name][level] for name, level in levels.items())

    def _piece(self, places):
        rng = np.random.default_rng([self.seed, places[0]])
        x, levels = self._causes(rng, len(places), self.numbers)
        risk = expit(self._log_odds(x, levels) + self.intercept)
        columns = {
            "id": _names("p", places),
            "card": _names("c", rng.integers(self.rows // 10, size=len(places))),
            "at": START + places * YEAR // self.rows,
        }
        for place, values in enumerate(x):
            gaps = rng.random(len(places)) < 0.05 * (place % 3 == 1)
            columns[f"x{place}"] = pa.array(values, mask=gaps)
        columns |= {name: _names(name[:2], level) for name, level in levels.items()}
        return pa.table(columns | {"label": (rng.random(len(places)) < risk).astype(int)}), risk

    def write(self, path, start, stop, labelled=True):
        """Rows from `start` to `stop`, in units of the first year. Returns labels and risks."""
        places = np.arange(int(start * self.rows), int(stop * self.rows))
        writer, labels, risks = None, [], []
        for some in np.array_split(places, 1 + len(places) * self.numbers // CELLS_AT_ONCE):
            piece, risk = self._piece(some)
            labels.append(piece["label"].to_numpy() == 1)
            risks.append(risk)
            piece = piece if labelled else piece.drop_columns("label")
            writer = writer or _writer(path, piece.schema)
            writer.write_table(piece)
        writer.close()
        return np.concatenate(labels), np.concatenate(risks)

    def write_cards(self, path):
        rng, count = np.random.default_rng(self.seed), self.rows // 5
        columns = {
            "card": _names("c", rng.integers(self.rows // 10, size=count)),
            "updated": START + rng.choice(YEAR, count, replace=False),
            "limit": rng.lognormal(7, 1, count).round(),
            "balance": rng.lognormal(5, 1, count).round(2),
        }
        path.parent.mkdir()
        parquet.write_table(pa.table(columns), path)


def _names(stem, numbers):
    return pa.array(stem + pd.Series(numbers).astype("str"), pa.string())


def _writer(path, schema):
    if path.suffix == ".parquet":
        return parquet.ParquetWriter(path, schema)
    return csv.CSVWriter(path, schema, write_options=csv.WriteOptions(quoting_style="none"))


def new_workspace(root):
    run(root.parent, "rarecast", "init", root)
    return Workspace(root)


def add(workspace, name, file):
    roles = ("--label", "label", "--id", "id", "--entity", "card", "--time", "at")
    spent = run(workspace.root, "rarecast", "add", name, file, *roles)
    file.unlink()
    return spent


def two_nights(root, board, title, simulation, suffix="csv", built=False):
    """The CPU seconds of each step."""
    table, seconds = Table(new_workspace(root), "t"), {}

    def record(step, spent):
        seconds[step] = spent.cpu
        board.at_most(f"{title}, {step}: {spent.cpu:.1f} CPU s; peak GiB", spent.gib, MOST_GIB)

    def night(name):
        for stage in STAGES:
            record(f"{name} {stage}", run(root, "rarecast", "stage", stage, table.name))

    simulation.write(first := root / f"first.{suffix}", 0, 1)
    record("add", add(table.workspace, table.name, first))
    if built:
        simulation.write_cards(table.data.with_name("cards") / "cards.parquet")
        table.settings.write_text(table.settings.read_text() + FEATURES)
    night("first")
    simulation.write(table.data / f"later.{suffix}", 1, 1.1)
    truth = simulation.write(table.data / f"unlabelled.{suffix}", 1.1, 1.3, labelled=False)
    night("second")
    board.note(f"{title}, all steps, CPU s", sum(seconds.values()))
    judge_scores(board, title, table, *truth)
    return seconds


def judge_scores(board, title, table, y, true_risk):
    entry = next(f for f in ScoreLog.load(table.score_log).files if f.file.startswith("unlabelled"))
    risk = parquet.read_table(table.scores / entry.stored, columns=["probability"])[0].to_numpy()
    board.note(f"{title}, later rows: event rate, %", 100 * y.mean())
    board.note("  mean true risk, %", 100 * true_risk.mean())
    board.note("  mean risk, %", 100 * risk.mean())
    board.at_most("  its error, as a share", abs(risk.mean() / true_risk.mean() - 1), 0.2)
    board.note("  AUPRC of the true risk", auprc(y, true_risk))
    board.note("  AUPRC", auprc(y, risk))
    card = Card.of(table.model(History.load(table.history).champion))
    board.note("  AUPRC that the champion's card reports", card.evaluation["overall"]["auprc"])


def growth(scratch, board, part, sizes, keep):
    costs, style = [], {"suffix": "parquet", "built": True} if part == "built" else {}
    for rows in sizes:
        root, simulation = scratch / f"{part}-{rows}", Simulation(rows, 30, 0.002)
        costs.append(two_nights(root, board, f"{part} {rows:,}", simulation, **style))
        if not keep:
            shutil.rmtree(root)
    if len(sizes) > 1:
        small, large, most = costs[0], costs[-1], sizes[-1] / sizes[0]
        for step in small:
            board.at_most(f"{part}, growth in CPU time, {step}", large[step] / small[step], most)
        board.at_most(f"{part}, growth in all", sum(large.values()) / sum(small.values()), most)


def many(root, board, count):
    workspace = new_workspace(root)
    added = []
    for number in range(count):
        Simulation(2000, 30, 0.03, number).write(file := root / "first.csv", 0, 1)
        added.append(add(workspace, f"t{number}", file))
    board.note(f"{count} tables, add, CPU s", sum(spent.cpu for spent in added))
    for name in ("first dvc repro", "dvc repro with nothing new"):
        seconds, _, gib = run(root, "dvc", "repro")
        board.at_most(f"{count} tables, {name}: {seconds:.1f} CPU s; peak GiB", gib, MOST_GIB)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--rows", type=int, nargs="+", default=[500_000, 5_000_000])
    parser.add_argument("--wide", type=int, nargs=2, default=[20_000, 5000], help="rows, columns")
    parser.add_argument("--tables", type=int, default=20)
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the workspaces")
    options, board = parser.parse_args(), Scoreboard()
    if unknown := set(options.parts).difference(PARTS):
        parser.error(f"There is no part {min(unknown)!r}.")
    with tempfile.TemporaryDirectory() as folder:
        (scratch := (options.keep or Path(folder)).resolve()).mkdir(exist_ok=True)
        for part in options.parts:
            if part == "wide":
                # At 0.2%, so few rows would have too few events for a champion to score with.
                two_nights(scratch / part, board, part, Simulation(*options.wide, 0.02))
            elif part == "many":
                many(scratch / part, board, options.tables)
            else:
                growth(scratch, board, part, options.rows, options.keep)
    board.exit()


if __name__ == "__main__":
    main()
