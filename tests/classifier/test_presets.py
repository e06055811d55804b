import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import average_precision_score
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import features_and_label

from rarecast import RareEventClassifier

X, y = features_and_label(500)
FRESH, FRESH_Y = features_and_label(2000, seed=1)
BEST_POSSIBLE = average_precision_score(FRESH_Y, FRESH["heat"])


def fit(**settings):
    return RareEventClassifier(random_state=0, device="cpu", **settings).fit(X, y)


@parametrize_with_checks([RareEventClassifier(device="cpu")])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "best"},
        {"preset": "slim"},
        {"loss": "focal", "seriation": "greedy"},
        {"loss": "class_balanced", "seriation": "hierarchical", "positional_embedding": False},
    ],
    ids=str,
)
def test_each_design_learns_stays_calibrated_and_is_saved(settings, tmp_path):
    model = fit(**settings)
    model.save(tmp_path)

    risk = model.predict_proba(FRESH)[:, 1]
    assert average_precision_score(FRESH_Y, risk) > BEST_POSSIBLE - 0.05
    assert risk.mean() == pytest.approx(FRESH_Y.mean(), abs=0.03)
    assert_array_equal(RareEventClassifier.load(tmp_path).predict_proba(FRESH)[:, 1], risk)


@pytest.mark.parametrize("preset", ["default", "slim", "paper"])
def test_a_budget_that_is_spent_at_once_still_gives_a_model(preset):
    model = fit(preset=preset, time_budget=1e-6)

    assert np.isfinite(model.predict_proba(FRESH)).all()
    if preset != "paper":
        assert list(model.member_weights_) == ["logistic"]
        assert average_precision_score(FRESH_Y, model.predict_proba(FRESH)[:, 1]) > 0.5


@pytest.mark.slow
def test_a_generous_budget_adds_members():
    assert set(fit(time_budget=10_000).member_weights_) > set(fit().member_weights_)


def test_it_needs_only_the_learning_libraries(tmp_path):
    script = """
import sys
others = "airflow dvc duckdb evidently great_expectations mlflow pyarrow pydantic ruamel typer bs4"
class Absent:
    def find_spec(name, *_):
        if name in others.split():
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent)
import numpy, pandas, rarecast
X = pandas.DataFrame({"a": numpy.arange(90.0), "b": list("xyz") * 30})
rarecast.RareEventClassifier().fit(X, X["a"] > 70).save("model")
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)

    assert (tmp_path / "model" / "model.json").exists()
