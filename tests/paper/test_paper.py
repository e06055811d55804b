import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import average_precision_score
from support import features_and_label

from rarecast import RareEventClassifier
from rarecast.classifier.preparation import Labelled
from rarecast.models.batched import Optimizer
from rarecast.models.compute import Compute
from rarecast.models.design import Design
from rarecast.models.losses import class_weights, focal_losses
from rarecast.models.seriation import seriate
from rarecast.paper.search import Split, grid
from rarecast.paper.simplex import simplex_weights

METHODS = ["greedy", "hierarchical", "mutual_information"]


@pytest.mark.parametrize("method", METHODS)
def test_seriation_puts_related_columns_side_by_side(method):
    rng = np.random.default_rng(0)
    family = np.arange(9) % 3
    values = rng.normal(size=(800, 3))[:, family] * [1, 1, 1, -1, -1, -1, 9, 9, 9]

    order = seriate(values + rng.normal(0, 0.3, values.shape), method)

    assert np.count_nonzero(np.diff(family[order])) == 2


def test_only_mutual_information_sees_a_curve():
    rng = np.random.default_rng(0)
    straight = rng.uniform(-1, 1, (3000, 6))
    values = np.hstack([straight, straight**2])

    def neighbouring_curves(method):
        return np.count_nonzero(np.abs(np.diff(seriate(values, method))) == 6)

    assert neighbouring_curves("mutual_information") == 6
    assert neighbouring_curves("greedy") < 4


@given(st.sampled_from(METHODS), st.integers(1, 12), st.integers(2, 30))
def test_seriation_is_a_permutation_even_of_constant_columns(method, n_columns, n_rows):
    values = np.random.default_rng(n_rows).integers(2, size=(n_rows, n_columns))

    assert sorted(seriate(values * (np.arange(n_columns) > 1), method)) == list(range(n_columns))


@given(st.floats(-15, 15), st.booleans(), st.sampled_from([0, 1, 2, 3]))
def test_the_focal_loss_follows_its_formula(logit, is_event, gamma):
    right = 1 / (1 + np.exp(-logit if is_event else logit))

    loss = focal_losses(torch.tensor(logit).double(), torch.tensor(float(is_event)), gamma)

    assert_allclose(loss, -((1 - right) ** gamma) * np.log(right), rtol=1e-4, atol=1e-9)


def test_class_weights_follow_their_formulas():
    y = np.arange(1100) < 100

    assert_allclose(class_weights(y, class_balanced=False), [0.55, 5.5])
    assert_allclose(class_weights(y, class_balanced=True), [0.2617, 1.7383], atol=1e-4)


def test_the_simplex_search_refines_past_its_first_grid():
    # Both events are flagged only where the first member's weight is from 0.34 to 0.37.
    risks = np.array([[1, 0.25], [0, 0.8], [0.1, 0.1], [0.2, 0.6]])
    y = np.array([True, True, False, False])

    assert_allclose(simplex_weights(risks[[0, 0, 0, 1, 2, 3]], y[[0, 0, 0, 1, 2, 3]]), [0.35, 0.65])


def test_the_grid_is_the_papers():
    settings = [setting for widths in grid(Design("paper")) for setting in widths]

    assert {(s.width, s.loss.gamma, s.loss.alpha) for s in settings} == {
        (width, gamma, alpha)
        for width in (32, 64, 128)
        for gamma in (1, 2, 3)
        for alpha in (0.25, 0.5, 0.75)
    }


def test_the_preset_learns_is_judged_on_other_rows_and_is_saved(tmp_path):
    (X, y), (fresh, fresh_y) = features_and_label(200), features_and_label(600, seed=1)
    state = torch.get_rng_state()

    model = RareEventClassifier(preset="paper", loss="log", augmentation="none", random_state=0)
    model.fit(X, y).save(tmp_path)

    risk = model.predict_proba(fresh)
    assert average_precision_score(fresh_y, risk[:, 1]) > 2 * fresh_y.mean()
    assert model.threshold_ == 0.5
    assert list(model.member_weights_) == ["xgboost", "svm", "network"]
    assert model.evaluate().overall.rows == pytest.approx(180, abs=2)
    assert_array_equal(RareEventClassifier.load(tmp_path).predict_proba(fresh), risk)
    assert torch.equal(torch.get_rng_state(), state)


def test_the_presets_vae_trains_as_published(monkeypatch):
    X, y = features_and_label(400)
    table = Labelled.of(X, y.to_numpy(dtype=bool)).folded(0)[1]
    split = Split.of(table, np.ones(400, dtype=bool), Design("paper"), 0)
    rates = []
    monkeypatch.setattr(Optimizer, "step", lambda self, loss, rate: rates.append(rate))

    (rows, _), _ = split.samples(split.synthetic("vae", Compute("cpu", 1, 0)))

    # An epoch is one batch here, and with no gain after the first, ten more are waited for.
    assert rates == [1e-3] * 11
    assert len(rows) == split.trains.sum() + 1000


def test_a_fit_on_the_cpu_leaves_the_gpus_generators_alone(monkeypatch):
    seeded = []
    for name in ("manual_seed", "manual_seed_all"):
        monkeypatch.setattr(torch.cuda, name, seeded.append)

    model = RareEventClassifier(preset="paper", time_budget=1e-6, device="cpu")
    model.fit(*features_and_label(200))

    assert not seeded
