from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import features_and_label, noise

from rarecast import RareEventClassifier
from rarecast.augment.selection import Brief
from rarecast.augment.verdicts import Selection
from rarecast.classifier.preparation import Labelled
from rarecast.classifier.training import choose_augmentation
from rarecast.models.compute import Compute
from rarecast.models.design import Design


def race(X, y, preset="default", **brief):
    rows = Labelled.of(X, np.asarray(y, dtype=bool))
    selection = choose_augmentation(rows, Brief(**brief), Design(preset), Compute("cpu", 1, 0))
    return selection, {verdict.method: verdict for verdict in selection.verdicts}


def test_on_noise_none_wins_and_the_neural_generators_are_spared():
    selection, verdicts = race(*noise(600, 60, seed=0))

    assert selection.method == "none"
    assert list(verdicts) == ["none", "copula", "adasyn", "smote", "vae", "flow_vae"]
    assert verdicts["vae"].outcome == verdicts["flow_vae"].outcome == "not tried"
    assert 0 < verdicts["copula"].fidelity.tstr_auprc < 0.3


def test_with_time_to_spare_all_are_measured_and_the_gate_decides():
    _, verdicts = race(*noise(600, 60, seed=0), preset="best")

    assert verdicts["vae"].outcome == "failed the gate"
    assert verdicts["flow_vae"].fidelity.passed
    assert verdicts["flow_vae"].gain is not None
    assert not verdicts["smote"].fidelity.passed
    assert verdicts["smote"].gain is not None


def test_with_four_events_in_a_fold_the_copula_is_ineligible_and_smote_runs():
    _, verdicts = race(*noise(200, 5, seed=0))

    assert verdicts["copula"].outcome == "ineligible"
    assert "needs 8 events to learn from and has 4" in verdicts["copula"].reason
    assert verdicts["smote"].gain is not None


def test_adasyn_on_separated_classes_is_ineligible_and_the_others_compete():
    X, y = noise(300, 50, seed=0, columns=2)

    _, verdicts = race(X.add(100 * y, axis=0), y)

    assert verdicts["adasyn"].outcome == "ineligible"
    assert verdicts["smote"].outcome == "no gain"


def narrow_band():
    """A model needs many events to carve out so thin a slice."""
    X = pd.DataFrame(np.random.default_rng(1).normal(size=(3000, 3)))
    return X, X[0].abs() < 0.06


def test_a_choice_goes_only_to_the_members_that_it_helps_and_is_rechecked():
    selection, verdicts = race(*narrow_band())

    assert selection.method != "none"
    reason = verdicts[selection.method].reason
    assert reason.startswith(f"At {selection.amount} for each real event")
    assert ("trees" in selection.families) == ("for the trees" in reason)
    assert ("smooth" in selection.families) == ("for the network" in reason)
    assert verdicts["flow_vae"].outcome != "not tried"
    assert race(*narrow_band(), standing=selection)[0] == selection
    assert race(*noise(600, 60, seed=0), standing=selection)[0].method == "none"


def test_the_other_members_learn_from_real_rows_alone():
    X, y = features_and_label()
    rows, for_trees = Labelled.of(X, y.to_numpy(dtype=bool)), Selection("smote", [], 3, ["trees"])

    plain, augmented = (
        RareEventClassifier(random_state=0).fit_labelled(rows, choice).model_.scorer.members
        for choice in (replace(for_trees, method="none"), for_trees)
    )

    assert np.array_equal(plain["logistic"].intercept, augmented["logistic"].intercept)
    assert augmented["extra_trees"].floor > 2 * plain["extra_trees"].floor


@pytest.mark.parametrize("method", ["vae", "tabkde"])
def test_a_method_that_the_user_names_is_used(method):
    X, y = features_and_label()
    X = X.assign(seen=pd.date_range("2024-01-01", periods=len(X)))

    model = RareEventClassifier(augmentation=method, rules=["grade < flow", "seen > 2020-01-01"])

    assert model.fit(X, y).augmentation_ == method
