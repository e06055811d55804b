"""`rarecast study`, from a file to a page in Chromium."""

import signal
import subprocess

import pandas as pd
import psutil
import pytest
from support import SCRIPTS, has_ended, look_over, lots, shell, timed, wait_for, watched_page

TAG = "<img src=x onerror=alert(1)>"
STUDY = ("--label", "failed", "--quick", "-o", "out")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ensemble", "lots.csv", "./lots.csv"], "given twice"),
        (["ensemble", "lots.csv", "--site", "tol"], "Did you mean 'tool'"),
        (["ensemble", "lots.csv", "--site", "heat"], "2 to 30 values"),
        (["generators", "lots.csv", "few.csv"], "few.csv: Too few events"),
    ],
)
def test_a_mistake_is_found_before_anything_is_run(tmp_path, arguments, message):
    lots().to_csv(tmp_path / "lots.csv", index=False)
    lots(30).to_csv(tmp_path / "few.csv", index=False)

    assert message in shell(tmp_path, "rarecast", "study", *arguments, *STUDY, succeeds=False)
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_killed_ensemble_study_goes_on_and_reports_every_part(tmp_path):
    rows = timed(lots(300)).assign(site=["=north", TAG] * 150)
    rows.to_csv(tmp_path / "lots.csv", index=False)
    command = ["study", "ensemble", "lots.csv", "--site", "site", "--jobs", "2", *STUDY]
    killed = subprocess.Popen([SCRIPTS / "rarecast", *command], cwd=tmp_path)
    wait_for(lambda: len(list(tmp_path.glob("out/runs/*.json"))) >= 3, 300)
    workers = psutil.Process(killed.pid).children(recursive=True)
    killed.send_signal(signal.SIGKILL)
    killed.wait()
    wait_for(lambda: all(map(has_ended, workers)), 60)

    printed = shell(tmp_path, "rarecast", *command)

    assert "nanobind: leaked" not in printed
    assert "and 0 done before" not in next(line for line in printed.splitlines() if "Seed" in line)
    results = pd.read_csv(tmp_path / "out/results.csv")
    by_split = results.groupby(["split", "site"], dropna=False)
    assert by_split["method"].agg(set).tolist() == [{"none", "smote", "adasyn", "vae", "auto"}] * 4
    assert by_split["chosen"].sum().tolist() == [1] * 4
    assert set(results["site"].dropna()) == {"'=north", TAG}
    assert results["part"].value_counts()[["focal grid", "seriation", "backbone"]].tolist() == [
        8,
        3,
        3,
    ]
    assert results["f1"].between(0, 1).all()
    assert (results["auprc_low"] <= results["auprc"]).all()
    assert results.query("part == 'augmentation'")["auprc"].mean() > 0.4  # chance is 0.17
    assert len(pd.read_csv(tmp_path / "out/tests.csv")) == 4 * 7
    written = (tmp_path / "out/results.csv").read_bytes()
    assert "/" not in shell(tmp_path, "rarecast", *command).partition("Results")[0]
    assert (tmp_path / "out/results.csv").read_bytes() == written
    with watched_page() as page:
        page.goto((tmp_path / "out/index.html").as_uri())
        look_over(page)
        assert page.get_by_role("img", name="Precision-recall").locator(".trace").count() == 5
        assert page.locator(".matrix").count() == 5
        assert page.get_by_role("cell", name=TAG).is_visible()


@pytest.mark.slow
def test_without_ablations_only_the_augmentations_are_compared(tmp_path):
    lots(200).to_csv(tmp_path / "lots.csv", index=False)

    shell(
        tmp_path, "rarecast", "study", "ensemble", "lots.csv", "--no-ablations", "--jobs=1", *STUDY
    )

    results = pd.read_csv(tmp_path / "out/results.csv")
    assert set(results["part"]) == {"augmentation", "reference", "weights", "rarecast"}
    assert results.query("part == 'augmentation'")["width"].tolist() == [64] * 4
    assert "<h3>Ablations" not in (tmp_path / "out/index.html").read_text()


@pytest.mark.slow
def test_a_generator_study_runs_every_method_that_a_table_allows(tmp_path):
    lots(150).rename(columns={"heat": TAG}).to_csv(tmp_path / "lots.csv", index=False)
    rare = lots(200).sort_values("failed")
    pd.concat([rare[:60], rare[-12:]]).to_csv(tmp_path / "rare.csv", index=False)

    shell(tmp_path, "rarecast", "study", "generators", "lots.csv", "rare.csv", *STUDY)

    results = pd.read_csv(tmp_path / "out/results.csv")
    assert results.groupby("table")["method"].agg(set).to_dict() == {
        "lots": {
            *("none", "smote", "ctgan", "tvae", "tabddpm", "forest_diffusion", "tabkde"),
            *("copula", "flow_vae", "auto"),
        },
        "rare": {"none", "smote", "auto"},
    }
    own = results.query("table == 'lots' and method not in ('auto', 'none')")
    assert own.query("method == 'flow_vae'")["variant"].nunique() == 2 + 4 * 5
    assert set(own.groupby("variant").size()) == {3 * 3}
    assert set(own.groupby("fold")["synthetic_rows"].nunique()) == {1}
    assert own["roc_auc"].mean() > 0.65
    assert set(pd.read_csv(tmp_path / "out/tests.csv")["test"]) == {
        "Friedman",
        "Nemenyi",
        "Wilcoxon",
        "Page",
    }
    with watched_page() as page:
        page.goto((tmp_path / "out/index.html").as_uri())
        look_over(page)
        assert page.get_by_text("ctgan needs 8 events").is_visible()
        assert page.get_by_text("CAD is 0.").first.is_visible()
        page.get_by_text("Fidelity, by stage and by method").first.click()
        assert page.get_by_role("columnheader", name="S-FT II 3").is_visible()
        for picture in ("t-SNE", "Differences in association", "Mean ranks"):
            assert page.get_by_role("img", name=picture).first.is_visible()
