import numpy as np
import pandas as pd
import pytest

from rarecast import detect_drift


def linked(count, seed):
    """Four columns move together, as do `left` and `right`, in opposite ways."""
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=(2, count))
    signals = dict.fromkeys("abcd", first) | {"left": second, "right": -second, "alone": 0}
    return pd.DataFrame(signals) + rng.normal(0, 0.3, (count, len(signals)))


REFERENCE, BATCH = linked(1500, 0), linked(150, 1)


def shuffled(column):
    return BATCH.assign(**{column: BATCH[column].to_numpy()[::-1]})


@pytest.mark.parametrize("column", "abcd")
def test_a_shuffled_column_is_named_without_its_partners(column):
    drift = detect_drift(REFERENCE, shuffled(column))

    assert (drift.columns, drift.findings[0].change) == ([column], "relation")
    assert drift.findings[0].detail.startswith("no longer moves with '")
    assert not any(found.suspect for found in drift.findings[1:])


def test_both_of_a_lone_pair_are_named():
    assert sorted(detect_drift(REFERENCE, shuffled("left")).columns) == ["left", "right"]


@pytest.mark.parametrize("broken", [BATCH["left"] + 2, 0.1, None])
def test_the_partner_of_a_broken_column_is_not_blamed(broken):
    assert detect_drift(REFERENCE, BATCH.assign(left=broken)).columns == ["left"]


def test_chance_correlations_in_a_short_wide_table_do_not_alert():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 1100)))

    assert not detect_drift(rows[:40], rows[40:]).alert
