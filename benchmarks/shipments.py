"""Simulated refrigerated shipments, some of which spoil. No part of rarecast was tuned on them.

    python benchmarks/shipments.py FOLDER ROWS

Writes a year's history of ROWS rows, and the later files that width.py delivers.
"""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

START, YEAR = pd.Timestamp("2025-01-01"), 365 * 86_400
EVENT_RATE = 0.04
# Each kind of goods has its set point, in degrees Celsius.
GOODS = {"berries": 1, "salad": 3, "dairy": 4, "fish": 0, "vaccines": 5, "bananas": 13}
LEVELS = {"depot": 30, "carrier": 12, "customer": 600}


def shipments(count, a_year, seed=0):
    """`count` rows in order of time, from trucks that each make about eight trips a year."""
    rng = np.random.default_rng(seed)
    truck = rng.integers(a_year // 8, size=count)
    age = rng.gamma(3, 2, a_year // 8)[truck]
    sent = START + pd.to_timedelta(np.arange(count) * YEAR // a_year, "s")
    goods = rng.choice(list(GOODS), count, p=[0.25, 0.25, 0.2, 0.15, 0.05, 0.1])
    set_point = pd.Series(goods).map(GOODS).to_numpy()
    level = {name: rng.zipf(1.3, count) % n for name, n in LEVELS.items()}
    km, outside = rng.lognormal(5.3, 0.8, count), rng.normal(16, 8, count)
    stops, pallets = rng.poisson(1 + km / 150), rng.integers(1, 34, count)
    hours, precooled = km / rng.normal(62, 6, count) + stops / 2, rng.random(count) < 0.8
    warming = rng.exponential(0.5 + age / 10) + 1.5 * ~precooled
    rows = pd.DataFrame(
        {
            "shipment": [f"S{number:07d}" for number in range(count)],
            "truck": [f"T{number:05d}" for number in truck],
            "sent_at": sent,
            "packed_on": (sent - pd.to_timedelta(rng.geometric(0.4, count), "D")).date,
            "goods": goods,
            **{name: [f"{name}-{n}" for n in values] for name, values in level.items()},
            "precooled": precooled,
            "seal": rng.choice(["intact", "replaced", None], count, p=[0.85, 0.05, 0.1]),
            "truck_age": age.round(1),
            "km": km.round(),
            "hours": hours.round(2),
            "stops": stops,
            "pallets": pallets,
            "kg": (pallets * rng.normal(610, 70, count)).round(),
            "value": (pallets * (1 + rng.pareto(2.5, count)) * 900).round(2),
            "wait_minutes": (rng.exponential(50, count) * (rng.random(count) < 0.3)).round(),
            "outside": outside.round(1),
            "humidity": (100 * rng.beta(8, 2, count)).round(),
            "set_point": set_point,
        }
    )
    for probe in range(1, 7):
        reading = set_point + warming * probe / 4 + 0.4 * rng.standard_t(4, count)
        # Older trucks have fewer probes, so the gaps say something.
        rows[f"probe_{probe}"] = np.where(age > 20 - 2 * probe, np.nan, reading.round(1))
    rows["humidity"] = rows["humidity"].mask(rng.random(count) < 0.15)

    odds = (
        0.5 * warming * np.log1p(hours)
        + 0.05 * stops * np.maximum(outside - 18, 0)
        + 1.2 * np.isin(goods, ["berries", "fish"])
        + 1.5 * (rows["wait_minutes"] > 60)
        + rng.normal(0, 0.5, LEVELS["depot"])[level["depot"]]
    )
    shift = brentq(lambda shift: expit(odds + shift).mean() - EVENT_RATE, -40, 5)
    return rows.assign(spoiled=np.where(rng.random(count) < expit(odds + shift), "yes", "no"))


def write_files(folder, count):
    """Each later file has a twentieth as many rows as the history."""
    names = ["labelled", "repro", "run", "watch", "airflow", "odd", "wider", "source"]
    each = count // 20
    rows = shipments(count + each * len(names), count)
    later = {name: rows[count + n * each :][:each] for n, name in enumerate(names)}
    with closing(sqlite3.connect(folder / "source.db")) as database:
        later.pop("source").to_sql("shipments", database, index=False)
    later["odd"] = later["odd"].assign(km="unknown")
    later["wider"] = later["wider"].assign(door_openings=later["wider"]["stops"] % 3)
    files = {name: some.drop(columns="spoiled") for name, some in later.items()}
    files |= {"first": rows[:count], "labelled": later["labelled"]}
    files["trucks"] = rows[["truck", "truck_age"]].drop_duplicates()
    for name, some in files.items():
        some.to_csv(folder / f"{name}.csv", index=False)


if __name__ == "__main__":
    write_files(Path(sys.argv[1]), int(sys.argv[2]))
