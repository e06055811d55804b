import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from rarecast.drift.outputs import estimated, loss, measured, movement


def scored(count, seed, shift=0.0, base=-5):
    rng = np.random.default_rng(seed)
    risk = expit(base + shift + 2 * rng.normal(size=count))
    return rng.random(count) < risk, risk


HELD_Y, HELD_RISK = scored(5000, 0)


@pytest.mark.parametrize("rows", [30, 300, 30_000])
def test_ordinary_scores_never_drift(rows):
    for seed in range(1, 100):
        risk = scored(rows, seed)[1]
        assert not movement(HELD_RISK, risk).drifted
        assert not movement(HELD_RISK > 0.2, risk > 0.2).drifted


@pytest.mark.parametrize("shift", [-3, 2])
def test_a_change_in_the_top_scores_is_drift(shift):
    risk = scored(1000, 1, shift)[1]

    assert movement(HELD_RISK, risk).drifted
    assert movement(HELD_RISK > 0.2, risk > 0.2).drifted


def test_with_time_scores_may_swing_as_far_as_they_did():
    swinging = np.concatenate([scored(500, day, 2.5 * (day == 3))[1] for day in range(12)])
    busy = scored(500, 99, 2.3)[1]

    assert movement(swinging, busy).drifted
    assert not movement(swinging, busy, in_time_order=True).drifted


@given(st.lists(st.floats(0, 1), min_size=1, max_size=60), st.booleans())
def test_scores_do_not_drift_from_themselves(risks, in_time_order):
    found = movement(np.array(risks), np.array(risks), in_time_order)

    assert not found.drifted
    assert not found.lingers


def test_calibrated_risks_foretell_the_measured_figures():
    y, risk = scored(100_000, 1)
    promised, found = estimated(risk, risk > 0.2), measured(y, risk, risk > 0.2)

    for figure in ("events", "auprc", "precision", "recall"):
        assert getattr(promised, figure) == pytest.approx(getattr(found, figure), rel=0.06)


def test_rarer_events_are_no_loss_but_a_new_cause_is():
    y, risk = scored(20_000, 1)
    rng = np.random.default_rng(0)
    thinned = ~y | (rng.random(len(y)) < 0.2)
    new_cause = (y & (rng.random(len(y)) < 0.5)) | (rng.random(len(y)) < y.mean() / 2)

    assert measured(y[thinned], risk[thinned], y[thinned]).auprc < 0.6 * measured(y, risk, y).auprc
    assert not loss(HELD_Y, HELD_RISK, y[thinned], risk[thinned]).worse
    assert sum(loss(HELD_Y, HELD_RISK, *scored(1500, seed)).worse for seed in range(1, 300)) <= 2
    assert loss(HELD_Y, HELD_RISK, new_cause[:4000], risk[:4000]).worse
