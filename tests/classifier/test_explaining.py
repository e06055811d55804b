import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.special import logit
from support import features_and_label, noise

from rarecast import RareEventClassifier
from rarecast.classifier.subgroups import OTHERS, subgroups
from rarecast.errors import SettingsError


def planted(count, seed, columns):
    X, _ = noise(count, 0, seed, columns)
    rng = np.random.default_rng(seed + 1)
    X["tool"] = rng.choice(["A", "B", "C"], count, p=[0.6, 0.35, 0.05])
    X["lab test"] = np.where(rng.random(count) < 0.04, np.nan, rng.normal(size=count))
    causes = pd.DataFrame(
        {"x3": X["x3"] < -1.7, "tool": X["tool"] == "C", "lab test": X["lab test"].isna()}
    )
    return X, rng.random(count) < np.where(causes.any(axis=1), 0.9, 0.01), causes


@pytest.fixture(scope="module", params=[8, 120])
def fitted(request):
    X, y, _ = planted(1200, 0, request.param)
    model = RareEventClassifier(augmentation="none", random_state=0, review_budget="10%")
    return model.fit(X, y), X, request.param


def test_the_first_reason_is_the_planted_cause(fitted):
    model, _, columns = fitted
    X, _, causes = planted(600, 5, columns)
    chosen = (causes.sum(axis=1) == 1) & model.predict(X)

    reasons = model.explain(X[chosen])

    assert chosen.sum() > 30
    assert (reasons["reason_1"] == causes[chosen].idxmax(axis=1)).mean() > 0.95
    for words in ("x3 is low: -", "tool is C (+", "lab test is missing (+"):
        assert reasons["explanation"].str.startswith(words).any()
    assert_frame_equal(model.explain(X[chosen][3:4]), reasons[3:4])


def test_contributions_add_up_to_the_whole_model_s_log_odds(fitted):
    model, X, _ = fitted

    total = model.contributions(X[:100]).sum(axis=1)

    assert np.corrcoef(total, logit(model.predict_proba(X[:100])[:, 1]))[0, 1] > 0.95


def test_a_row_s_contributions_do_not_depend_on_the_rows_beside_it(fitted):
    model, X, _ = fitted
    rows = X.iloc[[4, 9, 4, 4, 2]]

    alone = pd.concat([model.contributions(rows[place : place + 1]) for place in range(5)])

    assert_frame_equal(model.contributions(rows), alone, atol=1e-4)


def test_a_review_budget_holds_on_new_rows_and_a_daily_one_needs_dates(fitted):
    model, X, columns = fitted

    # A share of 1,200 rows, seen on 3,000 others, has a standard error of 0.01.
    assert model.predict(planted(3000, 7, columns)[0]).mean() == pytest.approx(0.1, abs=0.03)
    with pytest.raises(SettingsError, match="needs dates"):
        RareEventClassifier(review_budget="20/day").fit(X, model.held_out_.y)


def test_no_small_group_is_shown_or_can_be_worked_out(fitted):
    held_out = fitted[0].held_out_
    wards = pd.Series(np.where(np.arange(1200) % 3, "medicine", "surgery"), dtype="str")
    wards[:150], wards[:3] = "renal", "SECRET"

    groups = subgroups(wards, held_out)

    assert [(group.name, group.rows) for group in groups] == [
        ("medicine", 700),
        ("surgery", 350),
        (OTHERS, 150),
    ]
    assert sum(group.events for group in groups) == held_out.y.sum()
    assert subgroups(wards.where(wards == "SECRET", "all"), held_out) == []
    ages = [group.name for group in subgroups(pd.Series(np.arange(1200.0) % 80), held_out)]
    assert (ages[0], len(ages)) == ("under 19.8", 4)


def test_an_amount_is_written_out():
    rows, label = features_and_label(200)
    rows["heat"] = (rows["heat"] * 10_000 + 50_000).round()
    model = RareEventClassifier(augmentation="none", random_state=0).fit(rows, label)

    (said,) = model.explain(rows[:1].assign(heat=71_234))["explanation"]

    assert said.startswith("heat is high: 71234 against ")
