import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from rarecast.tables.splits import (
    TORN,
    UNSEEN,
    assign_folds,
    fold_of_kin,
    forward_holdout,
    link_rows,
    without_catch_all,
)


@given(st.integers(0, 10_000), st.integers(40, 200))
def test_no_entity_and_no_repeated_row_crosses_a_fold(seed, n_entities):
    rng = np.random.default_rng(seed)
    codes = rng.normal(size=(300, 3))
    codes[-10:] = codes[:10]
    entities, y = rng.integers(n_entities, size=300), rng.random(300) < 0.3

    folds = assign_folds(y, link_rows(codes, y, entities), seed)

    assert pd.Series(folds).groupby(entities).nunique().max() == 1
    assert (folds[-10:] == folds[:10]).all()
    assert set(folds[y]) == set(range(5))


def test_rows_that_repeat_by_coincidence_still_make_five_folds():
    rng = np.random.default_rng(0)
    codes, y = rng.integers(2, size=(1000, 2)).astype(float), rng.random(1000) < 0.1

    folds = assign_folds(y, link_rows(codes, y, None), 0)

    assert np.ptp(np.bincount(folds[y], minlength=5)) <= 1


@given(st.lists(st.integers(0, 20), min_size=8, max_size=60))
def test_the_forward_holdout_is_strictly_later_and_holds_events(times):
    time = np.array(times, dtype=float)
    y = np.arange(len(time)) % 3 == 0

    later = forward_holdout(time, y)

    assert time[~later].max(initial=-1) < time[later].min()
    assert y[later].sum() >= y.sum() / 4


def test_a_group_takes_the_fold_of_its_known_rows():
    folds = fold_of_kin(np.array([0, 1, 2]), np.array([0, 0, 1, 1]), np.array([3, 3, 1, 2]))

    assert folds.tolist() == [3, TORN, UNSEEN]


def test_kin_are_placed_among_any_number_of_folds():
    known_groups, known_folds = np.array([0, 1, 1]), np.array([9, 7, 8])

    folds = fold_of_kin(np.array([0, 1, 2]), known_groups, known_folds)

    assert folds.tolist() == [9, TORN, UNSEEN]


def test_a_catch_all_entity_is_split_only_if_it_says_nothing_of_the_label():
    entities = np.where(np.arange(1000) < 500, 0, np.arange(1000) // 2)
    anywhere, only_there = np.arange(1000) % 10 == 0, np.arange(1000) < 100

    assert (without_catch_all(entities, anywhere) == -1).tolist() == (entities == 0).tolist()
    assert without_catch_all(entities, only_there).tolist() == entities.tolist()
    assert without_catch_all(np.arange(1000) % 3, anywhere).min() == 0
