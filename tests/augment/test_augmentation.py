from typing import get_args

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from sklearn.linear_model import LogisticRegression
from support import features_and_label, lots, noise

from rarecast import RareEventClassifier, VAESampler, check_fidelity, synthesize
from rarecast.augment.generators import GENERATORS, generate_in_folds
from rarecast.classifier.options import Augmentation
from rarecast.classifier.preparation import Labelled
from rarecast.classifier.training import choose_augmentation
from rarecast.models.compute import Compute
from rarecast.models.design import Design

CPU = Compute("cpu", 1, 0)


def verdicts(X, y):
    selection = choose_augmentation(
        Labelled.of(X, np.asarray(y, dtype=bool)), "auto", Design(), CPU
    )
    return selection.method, {verdict.method: verdict for verdict in selection.verdicts}


def test_the_settings_offer_every_generator():
    assert set(get_args(Augmentation)) == {"auto", "none", *GENERATORS}


@pytest.mark.parametrize("method", GENERATORS)
def test_synthetic_values_stay_whole_valid_in_range_and_sometimes_missing(method):
    X, y = features_and_label()
    X = X.assign(urgent=X["grade"] > 3, flow=X["flow"].mask(X.index % 2 == 0))

    rows = synthesize(X, y, 300, method=method, random_state=0)

    assert len(rows) == 300
    assert rows.dtypes.equals(X.dtypes)
    assert set(rows["grade"]) <= {1, 2, 3, 4, 5}
    assert set(rows["tool"]) <= {"A", "B", "NA"}
    assert rows["heat"].between(X["heat"][y == 1].min(), X["heat"][y == 1].max()).all()
    assert 0 < rows["flow"].isna().mean() < 1


@pytest.mark.parametrize("method", GENERATORS)
def test_a_fold_s_events_are_made_without_its_held_out_rows(method):
    X, y = features_and_label()
    _, table = Labelled.of(X, y.to_numpy(dtype=bool)).folded(0)
    table.codes[table.fold == 0, 1] += 1000

    made = generate_in_folds(method, table, CPU)

    assert made[0][:, 1].max() < 100


def test_every_candidate_is_measured_and_none_wins_a_tie():
    method, by_method = verdicts(*noise(600, 60, seed=0))

    assert method == "none"
    assert list(by_method) == ["none", "smote", "adasyn", "vae"]
    for name in GENERATORS:
        fidelity = by_method[name].fidelity
        assert 0 < fidelity.tstr_auprc < 0.3
        assert fidelity.mmd2_threshold > 0
    assert by_method["vae"].outcome == "failed the gate"


def test_with_four_events_in_a_fold_the_vae_is_ineligible_and_smote_runs():
    _, by_method = verdicts(*noise(200, 5, seed=0))

    assert by_method["vae"].outcome == "ineligible"
    assert "needs 8 events to learn from and has 4" in by_method["vae"].reason
    assert by_method["smote"].auprc is not None


def test_adasyn_on_separated_classes_is_ineligible_and_the_others_compete():
    X, y = noise(300, 50, seed=0, columns=2)

    _, by_method = verdicts(X.add(100 * y, axis=0), y)

    assert by_method["adasyn"].outcome == "ineligible"
    assert by_method["smote"].auprc == 1


def test_a_method_that_the_user_names_is_used():
    assert RareEventClassifier(augmentation="vae").fit(*features_and_label()).augmentation_ == "vae"


def events(seed):
    return lots(1500, seed).query("failed == 1").drop(columns=["lot", "failed"])


def test_fresh_real_events_pass_the_gate():
    normal = lots(500, 2).query("failed == 0")

    fidelity = check_fidelity(events(0), events(1), normal=normal)

    assert fidelity.passed
    assert fidelity.tstr_auprc > 0.7


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda: events(0), "copies"),
        (lambda: pd.concat([events(1)[:1]] * 200), "a forest tells"),
        (lambda: events(1).assign(tool="A"), "distribution differs"),
    ],
)
def test_the_gate_names_the_failed_check(spoil, reason):
    fidelity = check_fidelity(events(0), spoil())

    assert not fidelity.passed
    assert reason in " ".join(fidelity.reasons)


def test_the_sampler_works_in_an_imbalanced_learn_pipeline():
    X, y = features_and_label()
    X = X.drop(columns="tool")

    _, grown = VAESampler(random_state=0).fit_resample(X, y)
    pipeline = make_pipeline(VAESampler(random_state=0), LogisticRegression()).fit(X, y)

    assert grown.mean() == 0.5
    assert pipeline.predict(X).mean() > y.mean()
