import numpy as np
import pandas as pd
import pytest

from rarecast import detect_drift
from rarecast.errors import DataError


def sensors(count, seed, width=200):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(count, width))).add_prefix("s")
    rows = rows.mask(rng.random(rows.shape) < 0.01)
    return rows.assign(tool=rng.choice(list("ABCDEF"), count, p=[0.5, 0.3, 0.1, 0.05, 0.04, 0.01]))


REFERENCE = sensors(5000, 0)


def test_small_clean_batches_of_a_wide_table_raise_no_alert():
    alerts = [detect_drift(REFERENCE, sensors(50, seed)).alert for seed in range(1, 16)]

    assert not any(alerts)


@pytest.mark.parametrize(
    ("column", "broken", "change"),
    [
        ("s3", lambda values: values + 1, "shifted"),
        ("s3", lambda values: values * 0, "shifted"),
        ("s3", lambda values: values * np.nan, "dead"),
        ("s3", lambda values: values.mask(values.index % 5 < 3), "missing rate"),
        ("tool", lambda values: values.mask(values.index % 3 == 0, "new"), "shifted"),
    ],
)
def test_one_broken_column_is_named_alone(column, broken, change):
    batch = sensors(200, 1)
    batch[column] = broken(batch[column])

    drift = detect_drift(REFERENCE, batch)

    assert drift.columns == [column]
    assert drift.findings[0].change == change


def test_a_dead_sensor_leaves_the_others_tested_and_the_worst_comes_first():
    batch = sensors(200, 1).assign(s1=lambda rows: rows["s1"] + 1, s2=None)

    assert detect_drift(REFERENCE, batch).columns == ["s2", "s1"]


def test_a_sure_but_tiny_shift_raises_no_alert():
    assert not detect_drift(
        sensors(20_000, 0, 3), sensors(20_000, 1, 3).eval("s0 = s0 + 0.1")
    ).alert


def test_with_time_an_ordinary_wobble_is_no_drift():
    rng = np.random.default_rng(0)
    day = np.arange(30).repeat(300)
    reference = pd.DataFrame({"day": day, "heat": rng.normal(rng.normal(0, 0.4, 30)[day])})
    reference = reference.sample(frac=1, random_state=0)
    wobble, fault = (pd.DataFrame({"heat": rng.normal(mean, 1, 300)}) for mean in (0.7, 3))

    assert detect_drift(reference[["heat"]], wobble).alert
    assert not detect_drift(reference, wobble, time="day").alert
    assert detect_drift(reference, fault, time="day").columns == ["heat"]


def test_an_absent_column_is_named():
    with pytest.raises(DataError, match="'s7'"):
        detect_drift(REFERENCE, sensors(50, 1).drop(columns="s7"))
