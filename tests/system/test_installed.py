"""Whole journeys: from a package to a champion, on the demo and on public tables."""

import json
import shutil
import sys
import sysconfig

import pandas as pd
import pytest
from sklearn.metrics import average_precision_score
from sklearn.model_selection import train_test_split
from support import REPOSITORY, public_table, shell

pytestmark = pytest.mark.slow


def environment_with(package, folder):
    """A new environment with rarecast from `package`, and the dependencies of this one."""
    shell(folder, sys.executable, "-m", "venv", "--without-pip", "env")
    python = folder / "env" / "bin" / "python"
    shell(folder, "uv", "pip", "install", "-p", python, "--compile-bytecode", "--no-deps", package)
    (site_packages,) = folder.glob("env/lib/*/site-packages")
    (site_packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert str(site_packages) in shell(folder, python, "-c", "import rarecast; print(rarecast)")
    return python.parent


def states(folder):
    return {
        state["table"]: state for state in json.loads(shell(folder, "rarecast", "status", "--json"))
    }


def test_from_a_wheel_the_demo_shows_scores_an_alert_and_a_promotion(tmp_path):
    shell(REPOSITORY, "uv", "build", "--out-dir", tmp_path)
    scripts = environment_with(next(tmp_path.glob("*.whl")), tmp_path)
    root, only_the_wheel = tmp_path / "demo", {"PATH": f"{scripts}:/usr/bin:/bin"}

    shell(tmp_path, scripts / "rarecast", "init", "demo", "--demo")
    shell(root, "dvc", "repro", **only_the_wheel)
    assert [state["champion"]["version"] for state in states(root).values()] == [1, 1, 1]
    for name in (
        "params.yaml",
        *(f"pipelines/{n}.yaml" for n in ("plant", "finance", "cards")),
        "data.dvc",
        "dvc.yaml",
    ):
        committed = shell(REPOSITORY, shutil.which("git"), "show", f":{name}")
        assert (root / name).read_text() == committed

    shell(root, scripts / "rarecast", "demo", "next-day")
    assert shell(root, "dvc", "repro", **only_the_wheel).count(": scored ") == 6
    assert states(root)["clinical"]["champion"]["version"] == 2
    assert not any(state["alerts"] for state in states(root).values())

    shell(root, scripts / "rarecast", "demo", "next-day", "--drift")
    shell(root, "dvc", "repro", **only_the_wheel)
    (alert,) = states(root)["plant"]["alerts"]
    assert set(alert["columns"]) == {"s31", *(f"s{number}" for number in range(11, 23))}
    assert states(root)["finance"]["champion"]["version"] == 3


def test_from_a_git_url_a_workspace_runs(tmp_path):
    scripts = environment_with(f"git+{REPOSITORY.as_uri()}", tmp_path)

    shell(tmp_path, scripts / "rarecast", "init", "demo", "--demo")
    printed = shell(tmp_path / "demo", "dvc", "repro", "score@clinical", PATH="/usr/bin:/bin")

    assert "version 1 promoted" in printed


@pytest.mark.parametrize(
    ("name", "floor"), [("secom", 0.15), ("card_fraud", 0.78), ("framingham", 0.28)]
)
def test_a_public_table_gets_a_champion_that_holds_on_new_rows(site, tmp_path, name, floor):
    rows = public_table(name).drop(columns="time", errors="ignore")
    seen, unseen = train_test_split(rows, test_size=1 / 3, stratify=rows["label"], random_state=0)
    seen.to_csv(tmp_path / "seen.csv", index=False)
    unseen.drop(columns="label").to_csv(tmp_path / "unseen.csv", index=False)

    site.shell("rarecast", "add", name, tmp_path / "seen.csv", "--label", "label")
    site.table = site.workspace.table(name)
    site.run()
    site.shell("rarecast", "score", name, tmp_path / "unseen.csv", "-o", "scores.csv")

    risk = pd.read_csv(site.root / "scores.csv")["probability"]
    assert average_precision_score(unseen["label"], risk) >= floor
