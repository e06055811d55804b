"""Approval, rollback, age, floors and thresholds."""

import json

import mlflow
import pandas as pd
import pytest
from support import lots, registry_alias, scores, timed, with_new_cause

from rarecast.errors import SettingsError
from rarecast.registry.history import Card, Decision, History
from rarecast.stages.floors import broken_floors
from rarecast.stages.judging import Judge
from rarecast.stages.overruling import promote_by_hand, roll_back
from rarecast.workspace.policy import Floors


def history(site):
    return History.load(site.table.history)


@pytest.mark.slow
def test_a_winner_waits_for_approval_and_a_rollback_stands(trained):
    site, probe = trained.set("approval: true"), lots(30, seed=9)
    before = scores(site, probe)
    with pytest.raises(SettingsError, match="no earlier champion"):
        roll_back(site.table, "")
    site.drop("later.csv", with_new_cause(lots(600, seed=1, first=600)))

    status = site.run()
    assert (status["champion"]["version"], status["waiting"]) == (1, 2)
    assert (status["decision"]["outcome"], status["decision"]["promoted"]) == ("waiting", False)

    site.shell("rarecast", "promote", "lots", "2", "--reason", "Checked with yield.", LOGNAME="ana")
    assert (
        site.status()["champion"]["version"],
        site.status()["waiting"],
        registry_alias(site),
    ) == (2, None, 2)
    assert not scores(site, probe).equals(before)

    roll_back(site.table, "Too many flags.")
    site.edit("\napproval: true", "")
    assert site.run()["champion"]["version"] == registry_alias(site) == 1
    assert scores(site, probe).equals(before)

    site.drop("more.csv", with_new_cause(lots(20, seed=2, first=2000)))
    status = site.run()
    assert (status["champion"]["version"], status["waiting"]) == (1, 3)
    assert "much like version 2, which was rolled back" in status["decision"]["reason"]

    listed = json.loads(site.shell("rarecast", "models", "lots", "--json"))
    assert [(d["version"], d["outcome"]) for d in listed] == [
        (1, "promoted"), (2, "waiting"), (2, "promoted"), (1, "rolled back"), (3, "waiting"),
    ]  # fmt: skip
    assert (listed[1]["actor"], listed[2]["actor"]) == ("pipeline", "ana")
    assert listed[2]["reason"] == "Checked with yield. Approved."
    assert listed[1]["figures"]["gain_interval"][0] > 0


def test_a_tie_keeps_the_champion_until_it_is_old_and_floors_hold_even_then(trained):
    site = trained
    site.edit("missing: []", "missing: [ERR]")
    status = site.run()
    assert (status["champion"]["version"], status["decision"]["version"]) == (1, 2)
    assert "ties with version 1" in status["decision"]["reason"]
    assert "same 600 rows" in status["decision"]["reason"]
    assert len(history(site).decisions) == 2
    recipe = site.table.recipe.read_bytes()

    decision = site.set("max_age_days: 0\nfloors: {recall: 0.99}").run("promote")["decision"]
    assert not decision["promoted"]
    assert "under the floor of 0.99" in decision["reason"]

    site.edit("recall: 0.99", "recall: 0.3")
    status = site.run("promote")
    assert (status["champion"]["version"], registry_alias(site)) == (2, 2)
    assert "within 1 point of version 1" in status["decision"]["reason"]
    assert site.table.recipe.read_bytes() == recipe
    site.set("# A comment.").run("promote")
    assert len(history(site).decisions) == 4

    assert promote_by_hand(site.table, 1, "").reason == "Restored."
    assert roll_back(site.table, "").version == 2
    assert roll_back(site.table, "").version == 1
    with pytest.raises(SettingsError, match=r"no version 7\. It has 2, 1"):
        promote_by_hand(site.table, 7, "")


def test_a_new_threshold_and_subgroups_take_effect_though_the_models_tie(trained):
    site = trained.set("costs: {false_alarm: 10, miss: 500}\nsubgroups: [grade]")

    status = site.run()

    assert (status["champion"]["version"], status["champion"]["threshold"]) == (2, 10 / 510)
    card = Card.of(site.table.model(2))
    assert [group["name"] for group in card.subgroups["grade"]] == list("12345")
    card.subgroups["grade"][0]["caught"] = 0
    (broken,) = broken_floors(card, Floors(subgroup_recall=0.5), None)
    assert "one group of 'grade' is 0.000" in broken
    card.subgroups["grade"] = []
    assert broken_floors(card, Floors(subgroup_recall=0.5), None) == []
    unable = card.model_copy(update={"evaluation": card.evaluation | {"caught": 0}})
    assert len(broken_floors(unable, Floors(subgroup_recall=0.5), None)) == 1
    card.evaluation["surely_off_by"] = 2.5
    assert "off by a factor of at least 2.5" in broken_floors(card, Floors(), None)[0]


def test_a_version_in_mlflow_says_what_it_was_made_from(site):
    site.add(lots(), id="lot").run("promote")
    client = mlflow.MlflowClient(f"sqlite:///{site.workspace.registry}")

    version, card = client.get_model_version("lots", "1"), Card.of(site.table.model(1))

    run = client.get_run(version.run_id).data
    assert (version.tags["data"], version.tags["code"]) == (card.training_hash, card.recipe["code"])
    assert (version.tags["outcome"], len(version.tags["workspace_commit"])) == ("promoted", 40)
    assert (run.metrics["auprc"], run.params["seed"]) == (card.evaluation["overall"]["auprc"], "0")
    assert "**Main columns:** heat" in version.description
    assert f"pandas {pd.__version__}" in version.description
    stored = mlflow.artifacts.load_dict(f"runs:/{version.run_id}/card.json")
    assert stored["recipe"]["settings"]["label"] == "failed"


def test_going_back_by_any_route_deposes_every_version_that_was_left():
    def after(*steps):
        made = History()
        for version, outcome, actor in [(n, "promoted", "pipeline") for n in (1, 2, 3)] + [*steps]:
            made.record(
                Decision(challenger="", version=version, outcome=outcome, reason="", actor=actor)
            )
        return made.deposed

    assert after() == []
    assert after((2, "rolled back", "ana"), (1, "rolled back", "ana")) == [2, 3]
    assert after((1, "promoted", "ana")) == [3]
    assert after((2, "rolled back", "ana"), (3, "promoted", "ana")) == []


def test_the_figures_of_a_restored_version_with_other_columns_do_not_count(trained):
    site = trained
    site.edit("drop: []", "drop: [flow]")
    assert not site.run()["champion"]["outdated"]

    roll_back(site.table, "")

    assert site.status()["champion"]["outdated"]
    assert "no longer count" in site.table.report.read_text()
    promote_by_hand(site.table, 2, "")
    assert not site.status()["champion"]["outdated"]


def test_a_winner_stops_waiting_when_the_columns_change():
    made = History()
    for version, outcome, task in [(1, "waiting", "with a leak"), (2, "refused", "without")]:
        assert made.waiting is None or made.waiting.version == 1
        made.record(Decision(challenger="", version=version, outcome=outcome, reason="", task=task))

    assert made.waiting is None


def test_a_rollback_waits_for_no_contest_and_the_contest_does_not_undo_it(trained, monkeypatch):
    site, decide, met = trained, Judge.decide, []
    site.set("min_recall: 0.5").run("promote")

    def interrupted(judge, decision):
        met.append(judge.history.champion)
        if met == [2]:
            roll_back(site.table, "")
        decide(judge, decision)

    monkeypatch.setattr(Judge, "decide", interrupted)
    site.edit("min_recall: 0.5", "min_recall: 0.6")
    status = site.run("promote")

    assert met == [2, 1]
    assert (status["champion"]["version"], status["waiting"], registry_alias(site)) == (1, 3, 1)


def test_too_few_events_in_a_forward_test_decide_nothing(site):
    status = site.add(timed(lots(150, signal=0)), id="lot").run()

    assert (status["decision"]["outcome"], status["decision"]["auprc"]) == ("undecided", None)
    assert "AUPRC<b>" not in site.table.report.read_text()


def test_a_daily_budget_counts_the_rows_that_get_no_label(site):
    rows = timed(lots(2400)).assign(failed=lambda rows: rows["failed"].where(rows.index % 4 == 0))

    site.add(rows, id="lot").set("review_budget: 3/day").run()

    assert scores(site, timed(lots(2400, seed=1)))["flag"].sum() / 100 == pytest.approx(3, rel=0.3)
