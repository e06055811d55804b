"""Small tables, and a workspace to run them in."""

import os
import shutil
import subprocess
import sysconfig
import textwrap
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from scipy.special import expit

SCRIPTS = Path(sysconfig.get_path("scripts"))
REPOSITORY = Path(__file__).parents[1]


def lots(count=400, seed=0, first=0, signal=2.5):
    """About one lot in six fails, mostly where `heat` is high."""
    rng = np.random.default_rng(seed)
    heat = rng.normal(size=count)
    return pd.DataFrame(
        {
            "lot": [f"{number:05d}" for number in range(first, first + count)],
            "heat": heat.round(3),
            "flow": rng.normal(50, 5, count).round(2),
            "grade": rng.integers(1, 6, count),
            "tool": rng.choice(["A", "B", "NA"], count),
            "failed": (rng.random(count) < expit(signal * (heat - 0.5) - 1.7)).astype(int),
        }
    )


def timed(rows, start="2024-01-01", hours=1):
    """Lot n is made n steps after the start."""
    return rows.assign(
        made=pd.Timestamp(start) + pd.to_timedelta(rows["lot"].astype(int) * hours, "h")
    )


def later(count=40, first=1000):
    return lots(count, seed=first, first=first)


def reasons(status):
    return {file["file"]: file["reason"] for file in status["quarantined"]}


def kinds(status):
    return [alert["kind"] for alert in status["alerts"]]


def with_new_cause(rows):
    return rows.assign(failed=rows["failed"] | (rows["flow"] > 56))


def scores(site, rows, **options):
    from rarecast.stages.file_scoring import score_file

    rows.to_csv(source := site.root / "rows.csv", index=False)
    score_file(site.table, source, target := site.root / "scores.csv", **options)
    return pd.read_csv(target, dtype={"lot": str}, float_precision="round_trip")


def registry_alias(site):
    import mlflow

    client = mlflow.MlflowClient(f"sqlite:///{site.workspace.registry}")
    return int(client.get_model_version_by_alias("lots", "champion").version)


def features_and_label(count=400, seed=0):
    rows = lots(count, seed).drop(columns="lot")
    return rows, rows.pop("failed")


def noise(count, events, seed, columns=10):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(count, columns)).round(4)).add_prefix("x")
    return rows, rng.permutation(count) < events


def public_table(name):
    path = Path(os.environ.get("RARECAST_DATA", "")) / "tables" / f"{name}.parquet"
    if not path.exists():
        pytest.skip("RARECAST_DATA does not name the folder of public tables")
    return pd.read_parquet(path)


def shell(folder, program, *arguments, succeeds=True, **environment):
    """Run an installed program as a user would; returns all that it printed."""
    search_path = f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [SCRIPTS / program, *map(str, arguments)],
        cwd=folder,
        env=os.environ | {"PATH": search_path} | environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (done.returncode == 0) == succeeds, done.stdout
    return done.stdout


def wait_for(condition, seconds=120, pause=0.3):
    """The limit is only so that a fault cannot hang the tests."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return found


@contextmanager
def chromium_page():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)  # Airflow's pages load slowly on busy cores
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    unwanted = ["quic", "gpu", "background-networking", "component-update", "sync"]
    with sync_playwright() as playwright:
        arguments = [f"--disable-{feature}" for feature in unwanted]
        yield playwright.chromium.launch(executable_path=chromium, args=arguments).new_page()


@contextmanager
def watched_page():
    """It may fetch nothing but pages, log nothing, and open no dialog."""
    with chromium_page() as page:
        troubles = []
        page.on("request", lambda sent: sent.url.endswith(".html") or troubles.append(sent.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda found: troubles.append(str(found)))
        yield page
        assert troubles == []


def look_over(page):
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    for link in page.locator("a[href^='#']").all():
        assert page.locator(link.get_attribute("href")).count() == 1


def start(site, *arguments, **options):
    return subprocess.Popen([SCRIPTS / "rarecast", *arguments], cwd=site.root, **options)


def stage_under(job, name):
    assert job.poll() is None, f"it ended before {name}"
    for child in psutil.Process(job.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            words = child.cmdline()
            if words[-3:] == ["stage", name, "lots"] and "python" in words[0]:
                return child
    return None


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def deliver(site, name, rows):
    """Into the inbox, with a time stamp so old that nothing waits for the file to settle."""
    site.table.inbox.mkdir(parents=True, exist_ok=True)
    rows.to_csv(path := site.table.inbox / name, index=False)
    os.utime(path, (0, 0))


class Site:
    """A real workspace. `run` calls the stages in this process, which spares their imports."""

    def __init__(self, root):
        from rarecast.workspace.paths import Workspace

        self.root, self.workspace = root, Workspace(root)

    def add(self, rows, name="lots", label="failed", augmentation="none", **wishes):
        from rarecast.stages.adding import add_table
        from rarecast.validation.drafting import Wishes
        from rarecast.workspace.paths import Table

        rows.to_csv(first := self.root.parent / "first.csv", index=False)
        self.table = Table(self.workspace, name)
        add_table(self.table, first, Wishes(label, **wishes))
        self.edit("augmentation: auto", f"augmentation: {augmentation}")
        return self

    def edit(self, old, new):
        text = self.table.settings.read_text()
        assert old in text
        self.table.settings.write_text(text.replace(old, new))

    def set(self, text):
        with self.table.settings.open("a") as settings:
            settings.write(textwrap.dedent(text) + "\n")
        return self

    def drop(self, name, rows, folder=None):
        text = rows if isinstance(rows, str) else rows.to_csv(index=False)
        target = self.table.data.with_name(folder or self.table.name)
        target.mkdir(exist_ok=True)
        (target / name).write_text(text)

    def take(self, name, rows, folder=None):
        """Deliver a file in a run of its own."""
        self.drop(name, rows, folder)
        return self.run("monitor")

    def run(self, until="score"):
        """As DVC would, this skips the pure stages when their inputs are the same."""
        from rarecast.stages.dispatch import run_stage
        from rarecast.stages.running import stage_names

        stages = stage_names(self.workspace)
        for stage in stages[: stages.index(until) + 1]:
            if stage in ("augment", "train") and self._is_trained():
                continue
            run_stage(stage, self.table)
        return self.status()

    def _is_trained(self):
        from rarecast.files import file_digest, read_json
        from rarecast.registry.history import CARD, Card

        table = self.table
        if not (table.challenger / CARD).exists():
            return False
        card = Card.of(table.challenger)
        return (card.recipe, card.training_hash) == (
            read_json(table.recipe),
            file_digest(table.training),
        )

    def status(self):
        from rarecast.stages.status import table_status

        return table_status(self.table)

    def training(self):
        return pd.read_parquet(self.table.training)

    def shell(self, *command, **options):
        return shell(self.root, *command, **options)
