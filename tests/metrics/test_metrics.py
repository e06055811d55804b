import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, f1_score

from rarecast.metrics.chance import chance_p_value
from rarecast.metrics.ranking import auprc, best_f1_threshold
from rarecast.metrics.resampling import auprc_draws, interval

rankings = st.lists(st.tuples(st.booleans(), st.integers(0, 8)), min_size=1, max_size=40).map(
    lambda rows: tuple(np.array(column) for column in zip((True, 3), *rows, strict=True))
)


@given(rankings)
def test_auprc_is_scikit_learns_with_ties(ranking):
    y, score = ranking

    assert auprc(y, score) == pytest.approx(average_precision_score(y, score))


@given(rankings)
def test_no_threshold_has_a_better_f1(ranking):
    y, score = ranking

    best = f1_score(y, score >= best_f1_threshold(y, score))

    assert best == pytest.approx(max(f1_score(y, score >= cut) for cut in set(score)))


def test_copies_of_rows_do_not_narrow_the_interval():
    rng = np.random.default_rng(0)
    y = rng.random(300) < 0.2
    score, groups = y + rng.normal(size=300), np.arange(300)

    once = interval(auprc_draws(y, [score], groups)[0])
    copied = interval(auprc_draws(y.repeat(9), [score.repeat(9)], groups.repeat(9))[0])

    assert once[0] < auprc(y, score) < once[1]
    assert copied == pytest.approx(once, abs=0.03)


@pytest.mark.slow
def test_chance_p_values_are_even_when_whole_groups_share_label_and_score():
    groups = np.arange(60).repeat(5)
    p_values = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        y, score = (rng.permutation(60) < 12)[groups], rng.random(60)[groups]
        p_values.append(chance_p_value(y, score, groups, cross_fitted=False))

    assert np.mean(np.array(p_values) < 0.05) <= 0.1
    assert 0.35 < np.mean(p_values) < 0.65


def test_a_real_signal_beats_chance():
    rng = np.random.default_rng(0)
    y = np.arange(500) < 30

    assert chance_p_value(y, y + rng.normal(size=500), np.arange(500), cross_fitted=True) < 0.01
