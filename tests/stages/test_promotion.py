import shutil

import mlflow
import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose
from support import lots, registry_alias, scores, with_new_cause

from rarecast.errors import RarecastError
from rarecast.registry.history import History
from rarecast.registry.mlflow_registry import Registry
from rarecast.stages.tracing import trace


def registry(site):
    return mlflow.MlflowClient(f"sqlite:///{site.workspace.registry}")


def test_the_champion_loads_through_mlflow_and_scores_the_same(site):
    rows = lots().assign(seen=pd.date_range("2024-01-01", periods=400, freq="7h"))
    rows.loc[:5, ["tool", "grade", "seen"]] = None

    status = site.add(rows, id="lot", time="none").run()

    low, high = status["champion"]["auprc_interval"]
    assert status["decision"]["promoted"]
    assert low < status["champion"]["auprc"] < high
    ours = scores(site, rows)
    theirs = mlflow.pyfunc.load_model("models:/lots@champion").predict(site.training())
    assert_allclose(theirs, ours[["probability", "flag"]])
    assert not list(site.workspace.store.rglob("*.pkl"))


def test_noise_gets_no_champion_and_scoring_says_why(site):
    status = site.add(lots(signal=0)).run()

    assert status["champion"] is None
    assert "no better than chance" in status["decision"]["reason"]
    assert "No champion" in site.table.report.read_text()
    with pytest.raises(RarecastError, match=r"no champion.*no better than chance"):
        scores(site, lots())


def test_too_few_events_is_an_outcome_that_more_rows_mend(site):
    status = site.add(lots(30)).run()
    assert status["champion"] is None
    assert "at least 10 of each" in status["decision"]["reason"]

    site.drop("more.csv", lots(400, seed=1))

    assert site.run()["champion"]["version"] == 1


@pytest.mark.slow
def test_a_challenger_that_has_learned_a_new_cause_wins_on_the_newest_rows(site):
    first, later = lots(2000), with_new_cause(lots(400, seed=1, first=2000))
    first, later = (rows.assign(day=rows["lot"].astype(int)) for rows in (first, later))
    site.add(first, time="day").run()

    site.drop("later.csv", later)
    status = site.run()

    assert "It beats version 1" in status["decision"]["reason"]
    assert (status["champion"]["version"], registry_alias(site)) == (2, 2)


def test_the_champion_gets_no_credit_for_rows_that_it_has_learned(site):
    rng = np.random.default_rng(0)
    wide = pd.concat(
        [lots(signal=1.8), pd.DataFrame(rng.normal(size=(400, 30))).add_prefix("x")], axis=1
    )
    honest = site.add(wide).run()["champion"]["auprc"]

    site.edit("seed: 0", "seed: 1")

    assert f"against {honest:.3f} on the same 400 rows" in site.run()["decision"]["reason"]


def nearly(labels):
    return labels.mask(labels.index % 100 == 0, 1 - labels)


def test_dropping_a_leak_replaces_the_champion_that_used_it(site):
    rows = lots()
    site.add(rows.assign(scrapped=nearly(rows["failed"])), id="lot").run()

    site.edit("drop: []", "drop: [scrapped]")
    status = site.run()

    assert status["champion"]["version"] == 2
    assert status["champion"]["auprc"] < 0.9
    assert len(scores(site, lots(5))) == 5


def test_a_champion_that_rested_on_a_leak_is_said_to(site):
    rows = lots(signal=0)
    site.add(rows.assign(scrapped=nearly(rows["failed"])), id="lot").run()

    site.edit("drop: []", "drop: [scrapped]")

    status = site.run()
    assert "no longer counts" in status["decision"]["reason"]
    assert status["champion"]["outdated"]


@pytest.mark.slow
def test_a_slim_champion_meets_its_challengers_fairly(site):
    site.add(lots()).edit("preset: default", "preset: slim")
    honest = site.run()["champion"]["auprc"]

    site.edit("preset: slim", "preset: default")

    assert f"against {honest:.3f} on the same 400 rows" in site.run()["decision"]["reason"]


@pytest.mark.parametrize("step", [(History, "save"), (Registry, "point_alias")])
def test_a_run_that_dies_in_a_promotion_is_finished_by_the_next(site, monkeypatch, step):
    site.add(lots())
    with monkeypatch.context() as patch:
        patch.setattr(*step, lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            site.run()

    status = site.run()

    assert (status["champion"]["version"], registry_alias(site)) == (1, 1)
    assert len(registry(site).search_model_versions()) == 1


def test_the_champion_serves_without_build_or_registry_and_is_not_decided_again(trained):
    site = trained
    before = scores(site, lots(20, seed=1))

    shutil.rmtree(site.root / "build")
    assert not site.workspace.registry.exists()

    assert scores(site, lots(20, seed=1)).equals(before)
    site.run()
    assert len(History.load(site.table.history).decisions) == 1


def test_a_stage_that_fails_after_a_good_run_loses_no_champion_row_or_score(trained, monkeypatch):
    site = trained
    site.drop("today.csv", lots(20, seed=1, first=600).drop(columns="failed"))
    site.run()
    before, traced = scores(site, lots(20, seed=2)), trace(site.table, ["00600"])
    site.drop("more.csv", lots(50, seed=3, first=700))
    site.run("monitor")
    # DVC deletes a stage's outputs before it runs the stage.
    shutil.rmtree(site.table.challenger)
    monkeypatch.setattr("rarecast.stages.train.classifier", lambda *_: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        site.run()

    assert (site.status()["champion"]["version"], site.status()["rows"]) == (1, 670)
    assert scores(site, lots(20, seed=2)).equals(before)
    assert trace(site.table, ["00600"]) == traced
    stages = yaml.safe_load(site.workspace.graph.read_text())["stages"].values()
    outputs = [stage["do"].get(key, []) for stage in stages for key in ("outs", "metrics", "plots")]
    assert "build/" in str(outputs)
    assert "store/" not in str(outputs)
