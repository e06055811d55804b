import time
from threading import Barrier, Lock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import features_and_label

from rarecast import RareEventClassifier
from rarecast.models.compute import Compute


@given(st.integers(1, 4), st.lists(st.lists(st.integers(), max_size=4), max_size=5))
def test_nested_maps_keep_their_order_and_their_limit(threads, items):
    compute, lock, busy, seen = Compute.of("cpu", threads, 0), Lock(), set(), [0]

    def inner(item):
        with lock:
            busy.add(token := object())
            seen.append(len(busy))
        time.sleep(0.001)
        with lock:
            busy.remove(token)
        return item

    assert compute.map(lambda some: compute.map(inner, some), items) == items
    assert max(seen) <= threads


def test_a_failure_comes_out_and_leaves_every_thread_free():
    compute = Compute.of("cpu", 3, 0)

    with pytest.raises(ZeroDivisionError):
        compute.map(lambda number: 1 / number, [3, 2, 0, 1])

    together = Barrier(3, timeout=30)
    assert sorted(compute.map(lambda _: together.wait(), range(3))) == [0, 1, 2]


@pytest.mark.slow
def test_a_large_table_gives_one_model_on_any_number_of_cores():
    X, y = features_and_label(8000)

    one, many = (
        RareEventClassifier(n_jobs=n, device="cpu", random_state=0).fit(X, y).predict_proba(X)
        for n in (1, 5)
    )

    assert np.array_equal(one, many)
