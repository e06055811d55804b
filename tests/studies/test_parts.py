"""Splits, sizes and the keeping of runs."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import features_and_label, noise

from rarecast.classifier.preparation import Labelled
from rarecast.cli.studies import _names
from rarecast.errors import RarecastError, TooFewEventsError
from rarecast.models.compute import Compute
from rarecast.studies.backbones import BACKBONES, builder, count_weights
from rarecast.studies.ensemble_fits import Network, Preparation, fit_shallow
from rarecast.studies.entrants import Entrant
from rarecast.studies.folder import Folder
from rarecast.studies.generator_page import write_generator_study
from rarecast.studies.generator_trials import synthetic_count, try_entrant
from rarecast.studies.holdouts import Holdout, holdouts_beyond_random, pruned
from rarecast.studies.runs import Job, Runner
from rarecast.studies.subjects import Subject, seeds

X, y = features_and_label()
y = y.to_numpy(dtype=bool)
PATIENT = np.arange(400) // 4
LOTS = Subject(
    "lots", Labelled.of(X, y, PATIENT, np.arange(400)), pd.Series(PATIENT % 3).astype(str)
)
CPU = Compute("cpu", 1, 0)


def test_each_split_tests_on_the_rows_that_it_names():
    splits = {one: one.of(LOTS, 0)[1:] for one in [Holdout(), *holdouts_beyond_random(LOTS)]}

    assert len(splits) == 5
    for learns, tests in splits.values():
        assert not (learns & tests).any()
    learns, tests = splits[Holdout()]
    assert tests.mean() == pytest.approx(0.2, abs=0.03)
    assert set(PATIENT[learns]).isdisjoint(PATIENT[tests])
    learns, tests = splits[Holdout("time")]
    assert np.flatnonzero(learns).max() < np.flatnonzero(tests).min()
    assert (splits[Holdout("site", "1")][1] == (PATIENT % 3 == 1)).all()


def test_a_patient_seen_at_the_tested_site_is_not_learned_from_elsewhere():
    sites = pd.Series(np.where((np.arange(400) < 200) & (np.arange(400) % 2 == 0), "a", "b"))

    _, learns, _ = Holdout("site", "a").of(replace(LOTS, sites=sites), 0)

    assert np.flatnonzero(learns).tolist() == list(range(200, 400))
    with pytest.raises(TooFewEventsError, match="test rows hold 0 events"):
        Holdout("site", "a").of(replace(LOTS, sites=pd.Series(np.where(y, "b", "a"))), 0)


def test_only_plain_splits_part_a_patient_s_rows():
    _, learns, tests = Holdout().of(LOTS.ungrouped(), 0)

    assert set(PATIENT[learns]) & set(PATIENT[tests])
    assert "in 300 rows" in LOTS.ungrouped().notes[0]


def test_columns_are_chosen_without_the_test_rows():
    rows, events = noise(400, 80, 0, columns=30)
    learns = np.arange(400) < 200
    rows["x3"] += 2 * (events & learns)
    rows["x5"] += 50 * (events & ~learns)
    rows["x7"] = (rows["x7"] + 9 * events).where(np.arange(400) % 4 == 0)

    assert pruned(Labelled.of(rows, events).folded(0)[1], learns, 1).names == ["x3"]


def test_oversampling_noise_does_not_beat_chance():
    rows, events = noise(600, 120, 0)
    subject = Subject("noise", Labelled.of(rows, events))
    preparation = Preparation(Holdout(), 25, standardise=False)

    folds = pd.DataFrame(try_entrant(subject, CPU, Entrant("smote", "SMOTE"), 3, False)["rows"])
    trees = np.array(fit_shallow(subject, CPU, preparation, "smote")["test"])[:, 0]

    assert folds["roc_auc"].mean() == pytest.approx(0.5, abs=0.07)
    assert (folds["caught"] + folds["missed"]).sum() == 3 * 120
    assert abs(np.corrcoef(trees, events[Holdout().of(subject, 0)[2]])[0, 1]) < 0.25


@pytest.mark.parametrize("n_columns", [3, 21, 170])
def test_a_single_backbone_has_about_as_many_weights_as_the_whole(n_columns):
    whole, *singles = (
        count_weights(builder(name, n_columns, Network().setting))
        for name in ("hybrid", *BACKBONES)
    )

    assert singles == pytest.approx([whole] * 3, rel=0.1)


def test_the_paper_s_counts_and_seeds():
    assert synthetic_count(np.arange(100) < 20) == 60
    assert synthetic_count(np.arange(100) < 40) == 40
    assert seeds(2) == [42, 456]
    assert len(set(seeds(100))) == 100


def test_a_quick_study_of_a_long_table_says_that_it_sampled():
    rows, events = noise(9000, 100, 0, columns=2)

    sample = Subject("long", Labelled.of(rows, events)).sampled()

    assert (len(sample.rows.y), sample.rows.y.sum()) == (2500, 100)
    assert "4.0% of those and 1.1% of all" in sample.notes[0]


def mean_heat(subject, compute, power):
    if power < 0:
        raise KeyboardInterrupt
    return {"mean": (subject.rows.frame["heat"] ** power).mean(), "draw": os.urandom(8).hex()}


def test_finished_runs_are_kept_and_other_rows_or_damage_run_again(tmp_path):
    runner = Runner(tmp_path, 1, "cpu")
    one, two, stopped = (Job(mean_heat, LOTS, 0, (power,), "") for power in (1, 2, -1))
    with pytest.raises(KeyboardInterrupt):
        runner.run([one, stopped, two], "")
    (kept,) = tmp_path.iterdir()

    first = runner.run([one, two], "")

    assert first[one]["draw"] in kept.read_text()
    assert runner.run([one, two], "") == first
    kept.write_text('{"mean": ')
    assert runner.run([one], "")[one]["mean"] == first[one]["mean"]
    hotter = replace(
        one, subject=Subject("lots", replace(LOTS.rows, frame=X.assign(heat=9.0)), LOTS.sites)
    )
    assert runner.run([hotter], "")[hotter]["mean"] == 9


def test_a_folder_of_other_things_is_left_alone(tmp_path):
    Folder(tmp_path / "own", "ensemble").claim()
    Folder(tmp_path / "own", "ensemble").claim()
    (tmp_path / "results.csv").write_text("mine")

    for path, study in (("own", "generators"), ("", "ensemble"), ("results.csv", "ensemble")):
        with pytest.raises(RarecastError, match="Give -o"):
            Folder(tmp_path / path, study).claim()
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_seeds_test_on_other_entities_though_no_two_are_alike_in_size():
    ward = np.repeat(np.arange(10), 4 + 8 * np.arange(10))
    subject = Subject("wards", Labelled.of(X, np.arange(400) % 4 == 0, ward))

    tested = {frozenset(ward[Holdout().of(subject, seed)[2]]) for seed in range(5)}

    assert len(tested) == 5
    assert replace(subject, rows=replace(subject.rows, entities=None)).digest != subject.digest


def test_a_wide_table_of_mostly_empty_columns_keeps_its_most_telling():
    rows, events = noise(400, 80, 0)
    rows["x7"] += 3 * events
    rows = rows.where(np.random.default_rng(0).random(rows.shape) < 0.3)

    assert pruned(Labelled.of(rows, events).folded(0)[1], np.arange(400) < 300, 1).names == ["x7"]


def test_levels_that_only_the_tested_site_has_are_scored():
    at_b = np.arange(400) >= 300
    makers = np.where(at_b, np.arange(400), np.arange(400) % 30).astype(str)
    sites = pd.Series(np.where(at_b, "b", "a"))
    subject = Subject("lots", Labelled.of(X.assign(maker=makers), y), sites)

    split, tests = Preparation(Holdout("site", "b"), 25, False).split(subject, 0)

    assert np.isfinite(split.scaling.apply(split.table.codes[tests])).all()


def test_a_split_with_nothing_to_learn_from_is_refused_and_stops_no_other(tmp_path):
    at_b = np.arange(400) >= 200
    rows = replace(LOTS.rows, frame=X[["heat"]].mul(at_b, axis=0))
    subject = Subject("lots", rows, pd.Series(np.where(at_b, "b", "a")))
    jobs = [
        Job(fit_shallow, subject, 0, (Preparation(Holdout("site", site), 25, False), "none"), "")
        for site in "ba"
    ]

    refused, done = Runner(tmp_path, 1, "cpu").run(jobs, "").values()

    assert "No feature column varies" in refused["refused"]
    assert len(done["test"]) == 200


def test_a_method_s_mean_gains_nothing_from_missing_a_hard_table(tmp_path):
    def trial(table, variant, score):
        names = {"fold": 0, "method": variant, "variant": variant, "classifier": "MLP"}
        row = names | dict.fromkeys(("f1", "g_mean", "recall"), score)
        return Job(try_entrant, replace(LOTS, name=table), 0, (variant,), variant), {"rows": [row]}

    scores = [("easy", "none", 0.9), ("easy", "CTGAN", 0.8), ("hard", "none", 0.1)]

    write_generator_study(Folder(tmp_path, "generators"), dict(trial(*s) for s in scores), False)

    page = (tmp_path / "index.html").read_text()
    assert "<b>none</b>'s, 0.900" in page
    assert "leave out &#39;hard&#39;" in page
    assert len(pd.read_csv(tmp_path / "results.csv")) == 3


@pytest.mark.parametrize("files", [["x.csv", "x.parquet", "x.csv.gz"], [".", "north"]])
def test_every_table_has_a_name_of_its_own(files):
    assert _names([Path(file) for file in files]) == files
    assert _names([Path("a/north.csv"), Path("south.csv")]) == ["north", "south"]
