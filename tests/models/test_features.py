import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import expit
from sklearn.metrics import average_precision_score

from rarecast import RareEventClassifier
from rarecast.models.features import Scaler, View
from rarecast.models.member import Rows
from rarecast.models.pairs import OPERATIONS, Pairs


def fit(X, y, **given):
    return RareEventClassifier(random_state=0, augmentation="none").fit(X, y, **given)


@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_planted_pair_is_found_first(operation):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 2, (3000, 15)).astype(np.float32)
    x[:, 9] = x[:, 4] + rng.normal(0, 0.05, 3000) if operation is np.subtract else x[:, 9] ** 3
    rule = operation(x[:, 4], x[:, 9])
    y = np.abs(rule - np.median(rule)) < 0.06 * rule.std()

    pairs = Pairs.find(Rows(View(x, x), y, np.ones(len(y))), seed=0)

    assert pairs.terms[0, 1:].tolist() == [4, 9]
    assert abs(np.corrcoef(pairs.apply(x)[:, 0], rule)[0, 1]) > 0.9


@given(arrays(np.float32, (40, 2), elements=st.floats(width=32, allow_infinity=False)))
def test_scaling_keeps_order_and_is_always_finite(values):
    scaled = Scaler.fit(values).apply(values)

    assert np.abs(scaled).max() < 5
    for raw, new in zip(values.T, scaled.T, strict=True):
        known = ~np.isnan(raw)
        assert (np.diff(new[known][np.argsort(raw[known])]) >= -1e-6).all()


def test_it_learns_from_a_category_with_hundreds_of_levels():
    rng = np.random.default_rng(0)
    effect, shop = rng.normal(0, 1.5, 300), rng.integers(300, size=12_000)
    X = pd.DataFrame({"shop": [f"s{n}" for n in shop], "noise": rng.normal(size=len(shop))})
    y = rng.random(len(shop)) < expit(effect[shop] - 3)

    model = fit(X[:8000], y[:8000])

    reached = average_precision_score(y[8000:], model.predict_proba(X[8000:])[:, 1])
    assert reached > 0.8 * average_precision_score(y[8000:], effect[shop[8000:]])
    unseen = model.predict_proba(pd.DataFrame({"shop": ["new", None], "noise": 0.0}))[:, 1]
    assert ((unseen > y.mean() / 3) & (unseen < 3 * y.mean())).all()


@pytest.mark.parametrize("rows_per_name", [1, 4])
def test_names_in_a_file_sorted_by_label_give_nothing_away(rows_per_name):
    rng = np.random.default_rng(0)
    owner = np.arange(1200) // rows_per_name
    X = pd.DataFrame({"name": [f"n{n}" for n in owner], "noise": rng.normal(size=1200)})

    figure = fit(X, np.arange(1200) >= 1040, groups=owner).evaluate().overall

    assert figure.auprc < 1.5 * figure.chance_auprc
