"""Does the drift test stay quiet on clean batches, and name the column that broke?

    python benchmarks/drift.py [tables] [others] [sensors] [replay] [speed] [--trials N] [--alone]

`--alone` leaves out Evidently's default preset. Exits 1 if a target is missed.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from public_tables import load
from scoreboard import Scoreboard

from rarecast import detect_drift

TABLES = ("ai4i", "bank_marketing", "credit_default", "framingham", "mammography", "steel_plates")
OTHERS = ("card_fraud", "ozone", "polish_bankruptcy", "seismic_bumps", "thyroid", "secom")
SIZES = (50, 200, 800)
REFERENCE_ROWS = 3000
FAULTS = {
    "shifted": lambda values, usual, rng: values + 0.75 * iqr(usual),
    "other units": lambda values, usual, rng: values * 2.54,
    "40% missing": lambda values, usual, rng: values.mask(
        rng.permutation(len(values)) < 0.4 * len(values)
    ),
    "stuck": lambda values, usual, rng: pd.Series(rng.choice(usual.dropna()), values.index),
}
EXTRAS = {
    "shuffled": lambda values, usual, rng: rng.permutation(values),
    "new category": lambda values, usual, rng: values.mask(rng.random(len(values)) < 0.2, "new"),
}


def iqr(values):
    return values.quantile(0.75) - values.quantile(0.25)


def default_preset(reference, batch):
    from evidently import Report
    from evidently.presets import DataDriftPreset

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return Report([DataDriftPreset()]).run(batch, reference)


def evidently_names(reference, batch):
    """The columns that the preset flags. It refuses an empty column, so it is given none."""
    filled = reference.notna().any() & batch.notna().any()
    flagged = []
    for metric in default_preset(reference.loc[:, filled], batch.loc[:, filled]).dict()["metrics"]:
        config, score = metric["config"], metric["value"]
        if "column" in config:
            is_p_value = "p_value" in config["method"]
            if score < config["threshold"] if is_p_value else score >= config["threshold"]:
                flagged.append(config["column"])
    return flagged


def breakable(rows):
    """For each fault, the columns that can have it."""
    numbers = rows.select_dtypes("number")
    varied = numbers.loc[:, (iqr(numbers) > 0) & (numbers.isna().mean() < 0.5)]
    partners = (varied.corr("spearman").abs() >= 0.5).sum() - 1
    return {fault: list(varied) for fault in FAULTS} | {
        "shuffled": list(partners.index[partners > 0]),
        "new category": [name for name in rows if name not in numbers],
    }


def trials_on(tables, options):
    """A row for each batch. Evidently gets each table's first trial of each kind."""
    for number, table in enumerate(tables):
        rng = np.random.default_rng([options.seed, number])
        rows = load(table).drop(columns=["label", "time"], errors="ignore")
        columns = breakable(rows)
        wide = rows.shape[1] > 100
        for size, trial in np.ndindex(len(SIZES), max(1, options.trials // (5 if wide else 1))):
            size = SIZES[size]
            for fault in ["clean"] * 4 + [name for name in columns if columns[name]]:
                drawn = rng.permutation(len(rows))[: size + REFERENCE_ROWS]
                batch, reference = rows.iloc[drawn[:size]].copy(), rows.iloc[drawn[size:]]
                broken = [] if fault == "clean" else [str(rng.choice(columns[fault]))]
                for name in broken:
                    batch[name] = (FAULTS | EXTRAS)[fault](batch[name], reference[name], rng)
                contenders = {"rarecast": detect_drift(reference, batch).columns}
                if trial == 0 and tables is TABLES and fault not in EXTRAS and not options.alone:
                    contenders["Evidently"] = evidently_names(reference, batch)
                for contender, named in contenders.items():
                    yield contender, table, size, fault, named == broken, {*broken} <= {*named}


def on_tables(board, options, tables=TABLES):
    fields = ["contender", "table", "rows", "fault", "right", "named"]
    results = pd.DataFrame(trials_on(tables, options), columns=fields)
    print("Share right: quiet on a clean batch, or the broken column named alone")
    for by in (["contender", "rows"], ["contender", "table"]):
        print(results.pivot_table("right", by, "fault").round(3).to_string())
    for contender, own in results.groupby("contender"):
        clean, broken = own[own["fault"] == "clean"], own[own["fault"].isin(FAULTS)]
        alarms = f"{contender}: false alarms in {len(clean)} clean batches", 1 - clean.right.mean()
        alone = f"{contender}: named alone in {len(broken)} broken batches", broken.right.mean()
        if contender == "rarecast":
            board.at_most(*alarms, 0.01)
            board.at_least(*alone, 0.95)
            shuffled = own[own["fault"] == "shuffled"]
            board.note("rarecast: a shuffled column named, alone or not", shuffled.named.mean())
        else:
            board.note(*alarms)
            board.note(*alone)


def on_others(board, options):
    on_tables(board, options, OTHERS)


def sensor_days(rng, rows_by_day):
    day = np.arange(len(rows_by_day)).repeat(rows_by_day)
    values = rng.normal(0, 0.3, (len(rows_by_day), 40))[day] + rng.normal(size=(len(day), 40))
    return pd.DataFrame(values).add_prefix("s").assign(day=day)


def on_sensors(board, options):
    """Each trial has a new plant, whose days vary in length by chance."""
    for rows in (24, 100, 1000):
        rng, alerts, caught, theirs = np.random.default_rng([options.seed, rows]), [], [], []
        for trial in range(options.trials * (20 if rows < 1000 else 4)):
            days = sensor_days(rng, rng.poisson(rows, 61))
            reference, batch = days[days["day"] < 60], days[days["day"] == 60]
            alerts.append(detect_drift(reference, batch, "day").alert)
            shifted = batch.assign(s0=batch["s0"] + rng.choice([-2, 2]))
            caught.append("s0" in detect_drift(reference, shifted, "day").columns)
            if trial < 2 and not options.alone:
                pair = (frame.drop(columns="day") for frame in (reference, batch))
                theirs.append(bool(evidently_names(*pair)))
        case = f"{rows} rows a day, {len(alerts)} plants"
        board.at_most(f"{case}: days that alert", np.mean(alerts), 0.03)
        board.at_least(f"{case}: 2 SD shift caught", np.mean(caught), 0.9)
        if theirs:
            board.note(f"{rows} rows a day, 2 plants: days that Evidently flags", np.mean(theirs))


def on_replay(board, options):
    """Each batch against the rows just before it. Nobody has marked which of them drifted."""
    for table, history, size, step in (("secom", 600, 50, 50), ("elec2", 60 * 48, 48, 48 * 3)):
        rows = load(table).drop(columns="label").sort_values("time", kind="stable")
        named = {"with time": [], "without time": [], "Evidently": []}
        starts = range(history, len(rows) - size + 1, step)
        for number, start in enumerate(starts):
            reference, batch = rows.iloc[start - history : start], rows.iloc[start : start + size]
            named["with time"].append(len(detect_drift(reference, batch, "time").columns))
            untimed = [frame.drop(columns="time") for frame in (reference, batch)]
            named["without time"].append(len(detect_drift(*untimed).columns))
            if table == "elec2" and number % 15 == 0 and not options.alone:
                named["Evidently"].append(len(evidently_names(*untimed)))
        for contender, counts in named.items():
            if counts:
                case = f"{table}, {contender}, {len(counts)} batches"
                board.note(f"{case}: share that alert", np.mean(np.array(counts) > 0))
                board.note(f"{case}: mean columns named", np.mean(counts))


def timed_report(contender):
    """Prints the seconds from loaded rows and libraries to a page on disk."""
    rows = load("secom").drop(columns=["label", "time"])
    reference, batch = rows.iloc[: len(rows) // 2], rows.iloc[len(rows) // 2 :]
    filled = reference.notna().any() & batch.notna().any()
    from rarecast.reports.drift_page import write_drift_page

    with tempfile.TemporaryDirectory() as folder:
        page, start = Path(folder) / "page.html", time.perf_counter()
        if contender == "rarecast":
            write_drift_page(page, reference, batch, detect_drift(reference, batch))
        else:
            default_preset(reference.loc[:, filled], batch.loc[:, filled]).save_html(str(page))
        print(time.perf_counter() - start)


def on_speed(board, options):
    seconds = {}
    for contender in ["rarecast"] if options.alone else ["rarecast", "Evidently"]:
        start = time.perf_counter()
        command = [sys.executable, __file__, "--time", contender]
        work = float(subprocess.run(command, capture_output=True, check=True).stdout)
        seconds[contender] = {"after imports": work, "whole process": time.perf_counter() - start}
        for way, taken in seconds[contender].items():
            board.note(f"SECOM, {contender}, {way}: seconds", taken)
    for way, taken in seconds.get("Evidently", {}).items():
        board.at_most(f"SECOM, {way}: our share of the time", seconds["rarecast"][way] / taken, 0.1)


PARTS = {
    "tables": on_tables,
    "others": on_others,
    "sensors": on_sensors,
    "replay": on_replay,
    "speed": on_speed,
}
TRIALS = {"tables": 15, "others": 5, "sensors": 10}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--trials", type=int, help="by default, those of the published figures")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--alone", action="store_true")
    parser.add_argument("--time", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.time:
        timed_report(options.time)
        return
    board = Scoreboard()
    for part in options.parts or PARTS:
        trials = {"trials": options.trials or TRIALS.get(part)}
        PARTS[part](board, argparse.Namespace(**vars(options) | trials))
    board.exit()


if __name__ == "__main__":
    main()
