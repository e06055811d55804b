"""Every command, in an order in which each has work to do. width.py runs them."""

import csv
import shlex
import shutil
from dataclasses import dataclass

from processes import free_port, run
from typer.main import get_command

from rarecast.cli import app
from rarecast.stages.status import open_alerts
from rarecast.workspace.paths import Table, Workspace

NOT_TIMED = {"rarecast cluster-init": "it needs PostgreSQL and S3; `make test-cluster` runs it"}
ROLES = "--label spoiled --id shipment --entity truck"
FIRST = f"../first.csv {ROLES} --time sent_at"
SOURCE = "source: {sql: SELECT * FROM shipments, watermark: sent_at, connection: shipments}"
HELP, UP = "rarecast --help", "rarecast up, until it serves"
SERVING, SCORING = "dvc repro, after a promotion", "dvc repro, a file to score"
LEARNING, QUARANTINE = "dvc repro, a labelled file", "rarecast watch, a file to quarantine"


@dataclass(frozen=True)
class Step:
    name: str  # the command, and after a comma the case
    arguments: str = ""
    beside: str = ""  # the row that it is compared with
    after: str = ""  # the step whose work it needs, which runs even if it is not asked for
    file: str = ""  # that is put in data/t/ first
    setting: str = ""  # that is added to the table's file first
    folder: str = "site"
    until: str | None = None  # what a server prints once it is ready

    @property
    def command(self):
        return self.name.partition(",")[0]


def alone(name, arguments="", beside="", after=""):
    return Step(name, arguments, beside, after, folder="alone")


def serving(name, arguments="", beside="", after=SERVING, **rest):
    return Step(name, arguments, beside, after, **rest)


STEPS = [
    alone("python, doing nothing", "-c pass"),
    alone(HELP, beside="python, doing nothing"),
    alone("rarecast fit", f"{FIRST} -o model", "fit"),
    alone("rarecast synthesize", f"../first.csv {ROLES} -o events.csv", "synthesize"),
    alone("rarecast study ensemble", "../first.csv --label spoiled --quick -o ensemble"),
    alone("rarecast study generators", "../first.csv --label spoiled --quick -o generators"),
    alone("rarecast init, for the demo", "."),
    alone("rarecast demo setup", after="rarecast init, for the demo"),
    alone("rarecast demo next-day", after="rarecast demo setup"),
    Step("rarecast init", "."),
    Step("rarecast add", f"t {FIRST}", "read_table", "rarecast init"),
    Step("rarecast add-side", "trucks ../trucks.csv --by truck", after="rarecast init"),
    Step("dvc repro, the first", "", "fit", "rarecast add", setting="approval: true"),
    Step("rarecast reject", "t 1", after="dvc repro, the first"),
    Step("rarecast promote", "t 1", after="dvc repro, the first"),
    Step(SERVING, after="rarecast promote"),
    serving("dvc status"),
    serving("dvc repro, idle", beside="dvc status"),
    serving("rarecast watch, the first"),
    serving("rarecast watch, idle", beside=HELP, after="rarecast watch, the first"),
    serving("rarecast run, idle", beside="dvc repro, idle"),
    serving("rarecast stage, idle", "validate t", HELP),
    serving("rarecast status", beside=HELP),
    serving("rarecast models", "t", HELP),
    serving("rarecast check", "t ../labelled.csv"),
    serving("rarecast features", "t -o ../features.parquet"),
    serving("rarecast score", "t ../first.csv -o ../scores.csv", "predict_proba"),
    serving("rarecast score, a later file with reasons", "t ../run.csv -o ../scores.csv --explain"),
    serving("rarecast spot-check", "t -o ../sheet.csv", "synthesize"),
    serving(SCORING, file="repro.csv"),
    serving("rarecast run, a file to score", beside=SCORING, file="run.csv"),
    serving("rarecast watch, a file to score", beside=SCORING, file="watch.csv"),
    serving("rarecast why", "t {scored_row}", after=SCORING),
    serving("rarecast rescore", "t repro.csv", after=SCORING),
    serving("rarecast drift", "t repro.csv", "detect_drift", SCORING),
    serving(UP, "--port {port}", setting="schedule: off\nwatch: off", until="Ctrl-C stops"),
    serving("airflow dags test, a file to score", "nightly_t", SCORING, UP, file="airflow.csv"),
    serving(LEARNING, beside="fit", file="labelled.csv"),
    serving("rarecast promote, a later version", "t 2", after=LEARNING),
    serving("rarecast rollback", "t", after="rarecast promote, a later version"),
    serving(QUARANTINE, file="odd.csv"),
    serving("rarecast alerts", beside=HELP, after=QUARANTINE),
    serving("rarecast ack", "{alert}", HELP, QUARANTINE),
    serving("rarecast accept", "t odd.csv", after=QUARANTINE),
    serving("rarecast doctor"),
    serving("rarecast backup", "../backup.tar"),
    serving("rarecast gc"),
    serving("rarecast forget", "t T00001", LEARNING),
    serving("rarecast schema update", file="wider.csv"),
    serving("rarecast pull", "t", setting=SOURCE),
]


def commands_of(group, prefix="rarecast"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_of(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}"


def untimed():
    return set(commands_of(get_command(app))) - {step.command for step in STEPS} - set(NOT_TIMED)


def measure(folder, names):
    """Yields each named step's cost. `folder` holds the files of shipments.py."""
    wanted = set(names)
    for step in reversed(STEPS):
        if step.name in wanted:
            wanted.add(step.after)
    for step in (step for step in STEPS if step.name in wanted):
        cost = _take(step, folder)
        if step.name in names:
            yield step.name, cost


def _take(step, folder):
    (root := folder / step.folder).mkdir(exist_ok=True)
    table = Table(Workspace(root), "t")
    if step.file:
        shutil.copy(folder / step.file, table.data)
    if step.setting:
        table.settings.write_text(f"{table.settings.read_text()}{step.setting}\n")
    with (folder / "repro.csv").open() as scored:
        scored_row = next(csv.DictReader(scored))["shipment"]
    alert = next((alert.id for alert in open_alerts(table)), None)
    arguments = step.arguments.format(port=free_port(), scored_row=scored_row, alert=alert)
    return run(
        root,
        *shlex.split(f"{step.command} {arguments}"),
        until=step.until,
        AIRFLOW_HOME=str(root / "store" / "airflow"),
        RARECAST_CONN_SHIPMENTS=f"sqlite:///{folder / 'source.db'}",
    )
