"""What a person would hear from a workspace: real tables in time order, and shuffled ones.

    RARECAST_DATA=... python benchmarks/alerts.py

Nobody acknowledges anything. Exits 1 if the shuffled tables, in which nothing changes, alert on
more than 1% of their files.
"""

import logging
import tempfile
from collections import Counter
from pathlib import Path

from public_tables import load
from scoreboard import Scoreboard
from store import new_table

from rarecast.stages.dispatch import run_stage
from rarecast.store.alerts import Monitoring

WATCH = ("validate", "tally", "monitor", "score")
NIGHT = ("validate", "features", "monitor", "augment", "train", "promote", "score")
WATCHED = ("drift", "score_drift", "performance")


def replay(scratch, rows, first, size, files, retrain_every, **wishes):
    table = new_table(scratch, rows[:first], **wishes)
    for number in range(files + 1):
        if number:
            batch = rows[first + (number - 1) * size :][:size]
            batch.to_csv(table.data / f"{number}.csv", index=False)
        for stage in WATCH if number % retrain_every else NIGHT:
            run_stage(stage, table)
    monitoring = Monitoring.load(table.monitoring)
    drifted = sum(bool(batch.columns) for batch in monitoring.batches)
    return Counter(alert.kind for alert in monitoring.alerts), drifted


def main():
    logging.disable(logging.INFO)
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as folder:
        for name, plan in {"secom": (700, 40, 21, 7), "elec2": (90 * 48, 48, 120, 30)}.items():
            rows = load(name).sort_values("time", kind="stable")
            alerts, drifted = replay(Path(folder), rows, *plan, time="time")
            board.note(f"{name}, {plan[2]} files in time order, {dict(alerts)}; drifted", drifted)
        raised = Counter()
        for name, size in {"bank_marketing": 400, "framingham": 50, "mammography": 200}.items():
            rows = load(name).drop(columns="time", errors="ignore").sample(frac=1, random_state=0)
            raised += replay(Path(folder), rows, 2500, size, 34, 100)[0]
        false_alerts = sum(raised[kind] for kind in WATCHED)
        board.at_most(f"102 shuffled files, {dict(raised)}; share", false_alerts / 102, 0.01)
    board.exit()


if __name__ == "__main__":
    main()
