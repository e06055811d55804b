"""Thresholds, calibration and the contest, on scores whose answer is known."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rarecast.errors import SettingsError
from rarecast.metrics.calibration import reliability, surely_off_by
from rarecast.metrics.chance import chance_p_value
from rarecast.metrics.contest import Paired, level_for
from rarecast.metrics.ranking import precision_recall
from rarecast.metrics.resampling import precision_band
from rarecast.metrics.thresholds import ThresholdRule


def calibrated(count, seed=0):
    rng = np.random.default_rng(seed)
    risk = rng.beta(0.3, 5, count)
    return rng.random(count) < risk, risk


@given(st.integers(0, 1000), st.floats(0.01, 1), st.integers(1, 4))
def test_a_recall_is_reached_and_a_budget_kept_with_no_row_to_spare(seed, share, digits):
    y, risk = calibrated(500, seed)
    risk = risk.round(digits).clip(0.0001, 0.9999)

    for_recall = ThresholdRule(min_recall=share).threshold(y, risk, None)
    for_budget = ThresholdRule(review_budget=f"{share * 50:.6f}/day").threshold(y, risk, 50)

    assert (risk[y] >= for_recall).mean() >= share - 1e-9
    assert (risk[y] > risk[risk >= for_recall].min()).mean() < share
    assert (risk >= for_budget).mean() <= share + 1e-6
    spared = risk[risk < for_budget]
    assert not spared.size or (risk >= spared.max()).mean() > share - 1e-6


def test_the_threshold_from_costs_is_about_the_cheapest():
    y, risk = calibrated(100_000)

    def cost(threshold):
        return 10 * np.sum(~y & (risk >= threshold)) + 500 * np.sum(y & (risk < threshold))

    chosen = ThresholdRule(costs={"false_alarm": 10, "miss": 500}).threshold(y, risk, None)

    assert cost(chosen) < 1.01 * min(map(cost, np.linspace(0, 0.5, 200)))
    rule = ThresholdRule(costs={"false_alarm": 10, "miss": 500})
    assert cost(rule.threshold(y, np.sqrt(risk), None, calibrated=False) ** 2) <= cost(chosen)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"min_recall": 80}, "at most 1"),
        ({"review_budget": "200"}, "200/day"),
        ({"review_budget": "2,5%"}, "2%"),
        ({"costs": {"fp": 1, "fn": 2}}, "false_alarm"),
        ({"costs": {"false_alarm": 0, "miss": 2}}, "above 0"),
        ({"min_recall": 0.5, "review_budget": "2%"}, "Keep one"),
    ],
)
def test_a_wrong_rule_is_explained(rule, message):
    with pytest.raises(SettingsError, match=message):
        ThresholdRule(**rule)


def test_miscalibration_is_measured_only_beyond_doubt():
    y, risk = calibrated(20_000)

    assert surely_off_by(y, risk) == 1
    assert surely_off_by(y[:30], risk[:30] / 2) < 2
    assert 2.5 < surely_off_by(y, risk / 3) < 3.2
    bins = reliability(y, risk)
    assert sum(one["rows"] for one in bins) == 20_000
    assert sum(one["low"] < one["predicted"] < one["high"] for one in bins) >= len(bins) - 1


def test_the_band_holds_the_curve_and_narrows_with_events():
    widths = []
    for count in (1000, 16_000):
        y, risk = calibrated(count)
        curve = precision_recall(y, risk)
        low, high = precision_band(y, risk, np.arange(count), np.array([0.5]))[:, 0]
        assert low < curve.precision[np.searchsorted(curve.recall, 0.5)] < high
        widths.append(high - low)

    assert 2 < widths[0] / widths[1] < 8


def test_a_win_that_would_do_on_the_first_night_does_not_on_the_thirtieth():
    y, risk = calibrated(3000)
    noise = np.random.default_rng(1).lognormal(size=3000)
    verdicts = {
        tuple(
            Paired(y, risk, risk * noise**power, np.arange(3000)).compare(look).result
            for look in (1, 30)
        )
        for power in np.linspace(0.02, 1.5, 20)
    }

    assert verdicts == {("tie", "tie"), ("better", "tie"), ("better", "better")}


def test_copies_of_an_entity_are_no_further_evidence_and_few_events_decide_nothing():
    y, risk = calibrated(600)
    worse = risk * np.random.default_rng(1).lognormal(0, 0.3, 600)
    once = Paired(y, risk, worse, np.arange(600))
    copies = Paired(*(np.repeat(values, 9) for values in (y, risk, worse, np.arange(600))))

    assert np.ptp(copies.compare(1).gain_interval) == pytest.approx(
        np.ptp(once.compare(1).gain_interval), rel=0.25
    )
    assert Paired(y[:60], risk[:60], worse[:60], np.arange(60)).compare(1) is None


def test_a_strong_first_model_can_pass_however_often_others_have_failed():
    y, risk = calibrated(1000)

    assert chance_p_value(y, risk, np.arange(1000), cross_fitted=True) < level_for(0.01, 365)


@pytest.mark.parametrize(
    "rule",
    [{}, {"review_budget": "5%"}, {"min_recall": 0.6}, {"costs": {"false_alarm": 1, "miss": 5}}],
)
def test_a_weighted_row_places_the_threshold_as_its_copies_would(rule):
    y, risk = calibrated(2000)
    weight = np.where(y, 1, 1 + np.arange(len(y)) % 4)
    threshold = partial(ThresholdRule(**rule).threshold, rows_a_day=None, calibrated=False)

    assert threshold(y, risk, weight=weight) == threshold(y.repeat(weight), risk.repeat(weight))
