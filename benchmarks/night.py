"""What a small table's night costs beside fitting, in CPU seconds, however it is started.

    RARECAST_DATA=... python benchmarks/night.py

Each night has a labelled file and one to score. The last also has drift, and so Evidently's page.
Exits 1 if any costs 30 s.
"""

import resource
import tempfile
import time
from pathlib import Path

from pipeline import run
from public_tables import load
from scoreboard import Scoreboard

from rarecast.stages.dispatch import run_stage
from rarecast.stages.running import stage_names
from rarecast.workspace.paths import Workspace

FIRST_ROWS, ROWS_A_FILE = 3000, 100


def cost(root, *command, **environment):
    def spent():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    run(root, *command, **environment)
    return spent() - before


def fitting(table, race):
    """The night's two learning stages again, in this process, from the same standing choice."""
    table.last_race.write_bytes(race)
    started = time.process_time()
    for stage in ("augment", "train"):
        run_stage(stage, table)
    return time.process_time() - started


def main():
    board, rows = Scoreboard(), load("framingham").sample(frac=1, random_state=0)
    files = (rows[start:][:ROWS_A_FILE] for start in range(FIRST_ROWS, len(rows), ROWS_A_FILE))
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder) / "site"
        rows[:FIRST_ROWS].to_csv(first := Path(folder) / "first.csv", index=False)
        run(folder, "rarecast", "init", root)
        run(root, "rarecast", "add", "t", first, "--label", "label")
        run(root, "rarecast", "run")
        table = Workspace(root).table("t")
        airflow = {
            "AIRFLOW_HOME": str(root / "store" / "airflow"),
            "AIRFLOW__CORE__DAGS_FOLDER": str(root / "dags"),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        }
        run(root, "airflow", "db", "migrate", **airflow)

        def deliver(name, shift=0):
            next(files).to_csv(table.data / f"{name}-labelled.csv", index=False)
            today = next(files).drop(columns="label")
            today[today.nunique().idxmax()] += shift
            today.to_csv(table.data / f"{name}-today.csv", index=False)

        fitting(table, b"")  # which loads the libraries
        deliver("stages")
        for stage in stage_names(table.workspace):
            board.note(f"{stage} alone", cost(root, "rarecast", "stage", stage, "t"))
        night = ("airflow", "dags", "test", "nightly_t")
        for name, command, shift in (
            ("dvc repro", ("dvc", "repro"), 0),
            ("rarecast run", ("rarecast", "run"), 0),
            ("Airflow", night, 0),
            ("Airflow, with drift", night, 1000),
        ):
            deliver(name, shift)
            race = table.last_race.read_bytes()
            whole, fit = cost(root, *command, **airflow), fitting(table, race)
            board.at_most(f"{name}, without {fit:.1f} s of fitting", whole - fit, 30)
        board.note("Airflow, nothing new", cost(root, *night, **airflow))
        board.note("rarecast run, nothing new", cost(root, "rarecast", "run"))
        board.note("rarecast watch, nothing new", cost(root, "rarecast", "watch"))
        deliver("watch")
        board.note("rarecast watch, two files", cost(root, "rarecast", "watch"))
    board.exit()


if __name__ == "__main__":
    main()
