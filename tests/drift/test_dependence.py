import numpy as np
import pandas as pd
import pytest

from rarecast import detect_drift


def plant(seed, days=41, rows=60):
    rng, count = np.random.default_rng(seed), days * rows
    day = np.arange(days).repeat(rows)
    level, shared = rng.normal(size=(3, days))[:, day], rng.normal(size=count)
    return pd.DataFrame(
        {
            "made": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(count) / rows, "D"),
            "heat": 0.3 * level[0] + shared + rng.normal(0, 0.3, count),
            "flow": 0.3 * level[1] + shared + rng.normal(0, 0.3, count),
            "setting": level[2],
            "counter": np.arange(count),
            "wear": 2 * day / days + rng.normal(size=count),
            "lot": [f"L{number}" for number in day // 3],
        }
    )


def last_day(rows, count=60):
    return rows.iloc[:-count], rows.iloc[-count:]


def test_wobbles_counters_and_daily_settings_do_not_alert():
    days = [last_day(plant(seed)) for seed in range(10)]

    assert all(detect_drift(*pair).alert for pair in days)
    assert not any(detect_drift(*pair, time="made").alert for pair in days)


@pytest.mark.parametrize("count", [1, 10, 600])
def test_batches_shorter_and_longer_than_a_day_do_not_alert(count):
    assert not any(detect_drift(*last_day(plant(s), count), "made").alert for s in range(4))


def test_a_counter_may_run_far_past_an_old_reference():
    reference, batch = last_day(plant(0))

    assert not detect_drift(reference, batch.eval("counter = counter * 100"), "made").alert


@pytest.mark.parametrize(
    ("column", "broken", "change"),
    [
        ("heat", lambda values: values + 2.5, "shifted"),
        ("heat", lambda values: 0.5, "stuck"),
        ("setting", lambda values: values + 1000, "shifted"),
        ("counter", lambda values: None, "dead"),
    ],
)
def test_a_fault_shows_through_the_wobble(column, broken, change):
    reference, batch = last_day(plant(0))

    drift = detect_drift(reference, batch.assign(**{column: broken(batch[column])}), "made")

    assert (drift.columns, drift.findings[0].change) == ([column], change)


def test_a_broken_relation_shows_through_the_wobble():
    reference, batch = last_day(plant(0))

    drift = detect_drift(reference, batch.assign(heat=batch["heat"].to_numpy()[::-1]), "made")

    assert sorted(drift.columns) == ["flow", "heat"]


@pytest.mark.parametrize("spelt", [list, np.asarray, lambda made: made.astype(str)])
def test_time_may_be_given_as_values_for_rows_in_any_order(spelt):
    reference, batch = last_day(plant(0))
    shuffled = reference.sample(frac=1, random_state=0)

    by_values = detect_drift(shuffled, batch, spelt(shuffled["made"]))

    assert by_values == detect_drift(reference, batch.drop(columns="made"), "made")


def test_a_burst_of_rows_strays_as_far_as_one_day_does():
    reference = plant(0)[["made", "heat"]]
    burst = plant(1, days=1, rows=2000)[["made", "heat"]]
    burst["heat"] += 0.75 - burst["heat"].mean()

    assert not detect_drift(reference, burst, "made").alert


def visits(seed, ids, each=10):
    rng, who = np.random.default_rng(seed), np.repeat(ids, each)
    traits = np.random.default_rng(0).normal(size=(3, 2000))[:, who]
    return pd.DataFrame(
        {
            "who": who,
            "age": traits[0],
            "pressure": traits[1] + rng.normal(size=len(who)),
            "town": [f"t{number}" for number in (traits[2] * 10).astype(int)],
        }
    )


def test_repeat_visits_and_joined_values_do_not_alert():
    reference = visits(0, range(200))
    batches = [visits(first, range(first, first + 12)) for first in range(200, 440, 12)]

    assert any(detect_drift(reference.drop(columns="who"), batch).alert for batch in batches)
    assert not any(detect_drift(reference, batch, groups="who").alert for batch in batches)


@pytest.mark.parametrize(
    ("known", "arriving", "each"), [(range(200), range(200, 240), 10), (range(4), range(4), 100)]
)
def test_a_shift_shows_in_new_entities_and_in_a_few_old_ones(known, arriving, each):
    batch = visits(1, arriving, each).eval("pressure = pressure + 1.5")

    assert detect_drift(visits(0, known, each), batch, groups="who").columns == ["pressure"]
