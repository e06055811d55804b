import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import average_precision_score
from support import features_and_label

from rarecast import RareEventClassifier
from rarecast.errors import DataError, SettingsError

X, y = features_and_label(600)
FRESH, FRESH_Y = features_and_label(600, seed=1)


@pytest.fixture(scope="module")
def model():
    return RareEventClassifier(random_state=0, device="cpu").fit(X, y)


def test_it_comes_close_to_the_true_ranking(model):
    best = average_precision_score(FRESH_Y, FRESH["heat"])

    assert average_precision_score(FRESH_Y, model.predict_proba(FRESH)[:, 1]) > best - 0.04
    assert model.evaluate().beats_chance


def test_flags_follow_the_threshold(model):
    assert_array_equal(model.predict(FRESH), model.predict_proba(FRESH)[:, 1] >= model.threshold_)


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
def test_it_takes_a_frame_as_it_comes_without_a_warning():
    untidy = X.assign(
        gaps=np.where(X.index % 3, X["flow"], np.inf),
        empty=np.nan,
        constant="same",
        flag=X["grade"] > 2,
        level=pd.Categorical(X["tool"].where(X.index % 5 > 0)),
        count=X["grade"].astype("Int64").where(X.index % 7 > 0),
        day=pd.date_range("2024-01-01", periods=len(X), tz="Europe/Paris"),
    ).rename(columns={"heat": "heat [°C] <1>", "flow": 7})
    labels = y.map({0: "sound", 1: "failed"})

    model = RareEventClassifier(random_state=0).fit(untidy, labels)

    assert model.event_class_ == "failed"
    assert np.mean(model.predict(untidy) == labels) > 0.8


def test_one_seed_gives_one_model_on_any_number_of_cores(model):
    again = RareEventClassifier(random_state=0, device="cpu", n_jobs=1).fit(X, y)

    assert_array_equal(again.predict_proba(FRESH), model.predict_proba(FRESH))


def test_a_row_scores_the_same_alone_and_with_an_unseen_category(model):
    rows = FRESH[:20].assign(tool=["never seen", "A"] * 10)

    alone = np.vstack([model.predict_proba(rows[i : i + 1]) for i in range(20)])

    assert_allclose(alone, model.predict_proba(rows), atol=1e-6)


def test_columns_are_found_by_name(model):
    shuffled = FRESH[FRESH.columns[::-1]].assign(extra=1)

    assert_array_equal(model.predict_proba(shuffled), model.predict_proba(FRESH))
    with pytest.raises(DataError, match="'flow'"):
        model.predict(FRESH.drop(columns="flow"))


def test_a_saved_model_gives_the_same_scores_in_a_new_process(model, tmp_path):
    model.save(tmp_path / "model")
    FRESH.to_parquet(tmp_path / "rows.parquet")
    script = (
        "import pandas, rarecast; model = rarecast.RareEventClassifier.load('model');"
        "print(model.predict_proba(pandas.read_parquet('rows.parquet')).tolist())"
    )

    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)

    assert_array_equal(json.loads(printed), model.predict_proba(FRESH))
    assert {path.suffix for path in (tmp_path / "model").iterdir()} == {".json", ".npz", ".ubj"}


def test_a_model_that_a_new_library_cannot_read_is_explained(model, tmp_path, monkeypatch):
    def unreadable(*_, **__):
        raise xgboost.core.XGBoostError

    model.save(tmp_path)
    saved_by = xgboost.__version__
    monkeypatch.setattr(xgboost, "__version__", "99")
    monkeypatch.setattr(xgboost.Booster, "load_model", unreadable)

    with pytest.raises(DataError, match=f"XGBoost {saved_by}, and 99 cannot"):
        RareEventClassifier.load(tmp_path)


def test_a_damaged_or_newer_model_is_explained(model, tmp_path):
    model.save(tmp_path)
    next(tmp_path.glob("*.ubj")).write_bytes(b"cut")
    with pytest.raises(DataError, match="damaged"):
        RareEventClassifier.load(tmp_path)

    (tmp_path / "model.json").write_text('{"format": 99}')
    with pytest.raises(DataError, match="Upgrade rarecast"):
        RareEventClassifier.load(tmp_path)


@pytest.mark.parametrize(
    ("settings", "labels", "message"),
    [
        ({"augmentation": "smot"}, y, "Did you mean 'smote'"),
        ({"preset": "bets"}, y, "Did you mean 'best'"),
        ({"time_budget": "1h"}, y, "number of seconds"),
        ({"n_jobs": 0}, y, "n_jobs must be"),
        ({"device": "gpu"}, y, "auto, cpu, cuda"),
        ({}, y * 0, "one class"),
        ({}, (y.index == 0).astype(int), "at least 2"),
        ({}, y.where(y.index != 4), "missing in rows 5"),
    ],
)
def test_mistakes_are_named(settings, labels, message):
    with pytest.raises(ValueError, match=message):
        RareEventClassifier(**settings).fit(X, labels)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_without_a_gpu_is_a_clear_error():
    with pytest.raises(SettingsError, match="finds no GPU"):
        RareEventClassifier(device="cuda").fit(X, y)


def test_a_duration_is_learned_from_as_a_number():
    def heat_as_duration(rows):
        return pd.to_timedelta(rows["heat"], unit="h").to_frame()

    model = RareEventClassifier(augmentation="none", random_state=0).fit(heat_as_duration(X), y)

    risk = model.predict_proba(heat_as_duration(FRESH))[:, 1]
    assert average_precision_score(FRESH_Y, risk) > 2 * FRESH_Y.mean()


def test_no_columns_and_labels_of_two_types_are_refused_by_name():
    with pytest.raises(DataError, match="no columns"):
        RareEventClassifier().fit(X[[]], y)
    with pytest.raises(DataError, match="mixes text and numbers"):
        RareEventClassifier().fit(X, y.map({1: 1, 0: "no"}))
