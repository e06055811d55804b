"""The commands and DVC itself, each in a process of its own."""

import json
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from support import REPOSITORY, lots, shell


def stages_run(printed):
    return re.findall(r"Running stage '(\w+)@", printed)


@pytest.mark.slow
def test_only_labelled_rows_settings_or_code_retrain(site, tmp_path):
    code = shutil.copytree(REPOSITORY / "src" / "rarecast", tmp_path / "code" / "rarecast")
    site.add(lots(), id="lot")

    def repro(*target):
        return site.shell("dvc", "repro", *target, PYTHONPATH=str(code.parent))

    assert "version 1 promoted" in repro()
    assert repro().count("nothing new") == 5
    assert "auprc" in site.shell("dvc", "metrics", "show")
    assert '"precision"' in site.shell("dvc", "plots", "show", "--json")

    site.drop("today.csv", lots(50, seed=1, first=400).drop(columns="failed"))
    site.edit("# the event", "# a comment is no setting")
    printed = repro()
    assert "scored 50 rows" in printed
    assert "train" not in stages_run(printed)

    with (code / "models" / "svm.py").open("a") as module:
        module.write("# edited\n")
    assert "train" in stages_run(repro("train@lots"))
    assert "train" not in stages_run(repro("train@lots"))

    site.drop("labels.csv", "lot,failed\n00400,1\n")
    assert "augment" in stages_run(repro("augment@lots"))


@pytest.mark.slow
def test_an_experiment_trains_and_promotes_nothing(site):
    site.add(lots())

    printed = site.shell("dvc", "exp", "run", "-S", "pipelines/lots.yaml:model.seed=3")

    assert "train" in stages_run(printed)
    assert json.loads(site.table.recipe.read_text())["settings"]["model"]["seed"] == 3
    assert site.status()["decision"] is None
    assert not site.workspace.registry.exists()
    assert "auprc" in site.shell("dvc", "exp", "show", "--csv")


@pytest.mark.slow
def test_two_runs_queue_and_one_table_s_mistake_stops_no_other(site):
    site.add(lots(), name="broken").edit("seed:", "sede:")
    site.add(lots(), name="lots")
    lots(50, seed=1).to_csv(site.table.inbox / "day2.csv", index=False)

    with ThreadPoolExecutor() as pool:
        everything = pool.submit(site.shell, "rarecast", "run", succeeds=False)
        one = pool.submit(site.shell, "rarecast", "run", "lots")

    assert "Did you mean 'seed'?" in everything.result()
    assert "Traceback" not in everything.result()
    assert "champion    version 1" in everything.result()
    assert "champion    version 1" in one.result()
    assert site.shell("rarecast", "models", "lots").count("version") == 1
    assert json.loads(site.shell("rarecast", "status", "lots", "--json"))["rows"] == 450


def test_a_new_workspace_is_private_and_runs_without_an_active_environment(tmp_path):
    shell(tmp_path, "rarecast", "init", "my site")
    root = tmp_path / "my site"
    shell(root, "dvc", "repro")
    lots().to_parquet(tmp_path / "lots.parquet")

    added = shell(
        root, "rarecast", "add", "lots", "../lots.parquet", "--label", "FAILED", "--id", "lot"
    )
    shell(root, "dvc", "repro", "features@lots", PATH=os.defpath)
    shell(root, "rarecast", "features", "lots", "-o", tmp_path / "table.parquet")

    assert f"400 rows, with {lots()['failed'].sum()} events" in added
    assert pd.read_parquet(tmp_path / "table.parquet")["lot"].equals(lots()["lot"])
    assert shell(root, "dvc", "config", "core.analytics").strip() == "false"
    untracked = shell(root, shutil.which("git"), "status", "--porcelain")
    assert not re.search("data/|store|build", untracked)


@pytest.mark.slow
def test_mistakes_end_in_one_message(site, tmp_path):
    lots(30).to_csv(few := tmp_path / "few.csv", index=False)
    site.add(lots())
    (tmp_path / "index.html").write_text("mine")
    mistakes = {
        "Did you mean 'failed'": ("add", "other", few, "--label", "faild"),
        "no file at": ("add", "other", "absent.csv", "--label", "failed"),
        "cannot name a table": ("add", "a b; c", few, "--label", "failed"),
        "Did you mean 'lots'": ("status", "lot"),
        "no champion": ("score", "lots", few, "-o", "out.csv"),
        "index.html of its own": ("fit", few, "--label", "failed", "-o", tmp_path),
        "Too few events": ("fit", few, "--label", "failed", "-o", "model"),
    }

    for message, arguments in mistakes.items():
        printed = site.shell("rarecast", *arguments, succeeds=False)
        assert message in printed
        assert "Traceback" not in printed
    assert "rarecast init" in shell(tmp_path, "rarecast", "status", succeeds=False)


def test_fit_writes_a_model_and_its_report_without_a_workspace(tmp_path):
    from rarecast import RareEventClassifier

    lots().to_csv(tmp_path / "lots.csv", index=False)

    printed = shell(tmp_path, "rarecast", "fit", "lots.csv", "--label", "failed", "-o", "model")

    assert "It beats chance" in printed
    assert "Confusion matrix" in (tmp_path / "model" / "index.html").read_text()
    assert RareEventClassifier.load(tmp_path / "model").predict(lots(3).assign(heat=3)).all()


def test_help_and_status_load_nothing_heavy(site):
    site.add(lots()).run("features")

    for arguments in (["--help"], ["status"]):
        imported = site.shell("rarecast", *arguments, PYTHONPROFILEIMPORTTIME="1")
        assert "rarecast.cli" in imported
        assert not re.search(r"\| +(numpy|pandas|torch|mlflow|dvc)$", imported, re.M)
