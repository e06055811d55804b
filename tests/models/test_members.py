import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.tree import ExtraTreeClassifier
from support import features_and_label
from torch.utils._python_dispatch import TorchDispatchMode

from rarecast.classifier.preparation import Labelled
from rarecast.errors import SettingsError
from rarecast.models.blend import Blend
from rarecast.models.compute import Compute
from rarecast.models.ensemble import Ensemble
from rarecast.models.folding import Folding
from rarecast.models.forest import as_booster
from rarecast.models.linear import fit_linear
from rarecast.models.network import forward, initial_weights
from rarecast.models.network_training import NetworkSettings, Training, column_orders
from rarecast.models.svm import fit_svm

CPU = Compute("cpu", 1, 0)


@pytest.fixture(scope="module")
def folds():
    X, y = features_and_label()
    return Folding.thinned(Labelled.of(X, y.to_numpy(dtype=bool)).folded(0)[1], CPU).folds


@given(st.integers(0, 1000), st.integers(1, 6))
def test_a_converted_forest_scores_as_scikit_learn_does(seed, n_columns):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(120, n_columns)).astype(np.float32)
    y = np.arange(120) % 4 == 0
    trees = [ExtraTreeClassifier(min_samples_leaf=n, random_state=seed) for n in (1, 3, 200)]
    for tree in trees:
        tree.fit(x, y)
    at_cuts = np.tile(trees[0].tree_.threshold.astype(np.float32)[:, None], n_columns)
    rows = np.vstack([x, at_cuts])

    expected = np.mean([tree.predict_proba(rows)[:, 1] for tree in trees], axis=0)

    assert_allclose(as_booster(trees).inplace_predict(rows), expected, atol=1e-6)


def test_the_svm_scores_with_scikit_learn_s_kernel(folds):
    machine, rows = fit_svm(folds, CPU), folds[1].train.view
    kernel = rbf_kernel(rows.dense.astype(float), machine.vectors[1], machine.gamma[1])

    expected = kernel @ machine.coefficients[1] + machine.intercept[1]

    assert_allclose(machine.logit(rows, 1), expected, atol=1e-4)


def test_a_member_that_adds_nothing_to_the_blend_gets_no_weight():
    rng = np.random.default_rng(0)
    truth, error = rng.normal(-2, 2, 20_000), rng.normal(size=20_000)
    y = rng.random(20_000) < expit(truth)
    # The second member makes the first one's mistakes, only larger.
    logits = np.column_stack([truth + error, truth + 3 * error + 50])

    blend = Blend.fit(logits, y, np.ones(len(y)))

    assert blend.weights[0] > 0.9
    assert blend.weights[1] == 0
    assert expit(blend.logit(logits)).mean() == pytest.approx(y.mean(), rel=1e-3)


def test_a_member_with_no_weight_is_not_scored():
    X, y = features_and_label()
    _, table = Labelled.of(X, y.to_numpy(dtype=bool)).folded(0)
    folding = Folding.thinned(table, CPU)
    linear, blend = fit_linear(folding.folds, CPU), Blend(np.ones(2), np.array([0, 1.0]), 0)
    members = {"cannot score": None, "logistic": linear}

    risk = Ensemble(folding.basis, folding.features, members, blend, [blend]).risk(table.codes, 0)

    assert_allclose(risk, expit(linear.logit(folding.view(table.codes, 0), 0)), rtol=1e-5)


@given(st.integers(1, 40), st.booleans())
def test_folds_trained_as_one_share_nothing(n_columns, positional):
    rng = np.random.default_rng(0)
    weights = initial_weights(3, n_columns, rng, 8, positional)
    params = {name: torch.tensor(values) for name, values in weights.items()}
    x = torch.tensor(rng.normal(size=(3, 5, n_columns)))

    alone = forward({name: values[1:2] for name, values in params.items()}, x[1:2])

    assert_allclose(forward(params, x)[1:2], alone)
    assert ("position" in params) == positional


class DevicesSeen(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.devices = set()

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **(options or {}))
        tensors = [t for t in (*arguments, result) if isinstance(t, torch.Tensor) and t.dim()]
        self.devices |= {tensor.device.type for tensor in tensors}
        return result


@pytest.mark.parametrize("loss", ["log", "focal"])
def test_training_stays_on_its_device(folds, loss):
    # A meta tensor has no values, so a trip to the host would raise.
    orders = column_orders(folds, "none")
    training = Training(folds, orders, NetworkSettings(loss=loss), 32, Compute("meta", 1, 0))

    with DevicesSeen() as seen:
        training.step()
        losses = training.held_losses()

    assert seen.devices == {"meta"}
    assert losses.shape == (9 if loss == "focal" else 1,)


def test_auto_takes_the_gpu_only_where_it_is_faster_and_has_room():
    def too_large(compute):
        if compute.device == "cuda":
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return compute.device

    def unsupported(compute):
        if compute.device == "cuda":
            raise RuntimeError("no kernel image is available")
        return compute.device

    auto, cuda = Compute("auto", 1, 0), Compute("cuda", 1, 0)

    assert auto.placed(lambda compute: compute.device, gpu_is_faster=True) == "cuda"
    assert auto.placed(lambda compute: compute.device, gpu_is_faster=False) == "cpu"
    assert auto.placed(too_large, gpu_is_faster=True) == "cpu"
    with pytest.raises(SettingsError, match="ran out of memory"):
        cuda.placed(too_large, gpu_is_faster=False)
    assert auto.placed(unsupported, gpu_is_faster=True) == "cpu"
    with pytest.raises(RuntimeError, match="no kernel image"):
        cuda.placed(unsupported, gpu_is_faster=False)
