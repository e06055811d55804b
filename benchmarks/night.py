"""What a small table's night costs beside fitting, in CPU seconds, however it is started.

    RARECAST_DATA=... python benchmarks/night.py

Each night has a labelled file and one to score. One also has drift, and so Evidently's page.
Exits 1 if any costs 30 s.
"""

import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
from processes import SCRIPTS, free_port, run
from public_tables import load
from scoreboard import Scoreboard

from rarecast.stages.dispatch import run_stage
from rarecast.stages.running import stage_names
from rarecast.workspace.paths import Workspace

FIRST_ROWS, ROWS_A_FILE = 3000, 80


@contextmanager
def scheduler(root):
    """Yields what a triggered night costs all of `rarecast up`'s processes, servers included."""
    port = free_port()
    command = [SCRIPTS / "rarecast", "up", "--port", str(port)]
    up = psutil.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True)
    try:
        password = [up.stdout.readline() for _ in range(4)][-1].split()[-1]
        api = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)
        login = api.post("/auth/token", json={"username": "admin", "password": password}).json()
        api.headers["Authorization"] = f"Bearer {login['access_token']}"
        runs = "/api/v2/dags/nightly_t/dagRuns"

        def spent():
            return sum(sum(one.cpu_times()[:4]) for one in up.children(recursive=True))

        def finish():
            while {run["state"] for run in api.get(runs).json().get("dag_runs", ())} != {"success"}:
                time.sleep(3)

        def night():
            before = spent()
            api.post(runs, json={"logical_date": None}).raise_for_status()
            finish()
            return spent() - before

        finish()
        yield night
    finally:
        up.terminate()
        up.wait()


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
        with table.settings.open("a") as settings:
            settings.write("watch: off\n")

        def deliver(name, shift=0):
            next(files).to_csv(table.data / f"{name}-labelled.csv", index=False)
            today = next(files).drop(columns="label")
            today[today.nunique().idxmax()] += shift
            today.to_csv(table.data / f"{name}-today.csv", index=False)

        fitting(table, b"")  # which loads the libraries
        deliver("stages")
        for stage in stage_names(table.workspace):
            board.note(f"{stage} alone", run(root, "rarecast", "stage", stage, "t").cpu)

        def measure(name, night, shift=0):
            deliver(name, shift)
            race = table.last_race.read_bytes()
            whole, fit = night(), fitting(table, race)
            board.at_most(f"{name}, without {fit:.1f} s of fitting", whole - fit, 30)

        measure("dvc repro", lambda: run(root, "dvc", "repro").cpu)
        measure("rarecast run", lambda: run(root, "rarecast", "run").cpu)
        with scheduler(root) as night:
            measure("rarecast up", night)
            measure("rarecast up, with drift", night, shift=1000)
        once = ("airflow", "dags", "test", "nightly_t")
        home = str(root / "store" / "airflow")
        measure("airflow dags test", lambda: run(root, *once, AIRFLOW_HOME=home).cpu)
    board.exit()


if __name__ == "__main__":
    main()
