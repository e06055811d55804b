import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rarecast import detect_drift
from rarecast.errors import DataError, SettingsError


def sensors(count, seed, width=20):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(count, width))).add_prefix("s")
    rows = rows.mask(rng.random(rows.shape) < 0.01)
    return rows.assign(tool=rng.choice(list("ABCDEF"), count, p=[0.5, 0.3, 0.1, 0.05, 0.04, 0.01]))


REFERENCE = sensors(5000, 0)


def test_small_clean_batches_of_a_wide_table_raise_no_alert():
    wide = sensors(5000, 0, 200)

    alerts = [detect_drift(wide, sensors(50, seed, 200)).alert for seed in range(1, 5)]

    assert not any(alerts)


@pytest.mark.parametrize(
    ("column", "broken", "change"),
    [
        ("s3", lambda values: values + 1, "shifted"),
        ("s3", lambda values: values * 0, "stuck"),
        ("s3", lambda values: values * np.nan, "dead"),
        ("s3", lambda values: values.mask(values.index % 5 < 3), "missing rate"),
        ("tool", lambda values: values.mask(values.index % 3 == 0, "new"), "new category"),
        ("s3", lambda values: values * 2.5, "shifted"),
        ("s3", lambda values: values.mask(values.index % 2 == 0, np.inf), "missing rate"),
        ("s3", lambda values: values.astype(str).mask(values.index < 99, "ERR"), "missing rate"),
        ("tool", lambda values: "B", "stuck"),
        ("tool", lambda values: values.replace({"A": "C", "C": "A"}), "shifted"),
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


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"time": "s00"}, DataError, "Did you mean 's0'"),
        ({"time": [1, 2]}, DataError, "one value for each"),
        ({"groups": "patient"}, DataError, "no column 'patient'"),
        ({"false_alarm_rate": 0}, SettingsError, "between 0 and 1"),
        ({"importance": {"s1": -1}}, SettingsError, "'s1'"),
    ],
)
def test_a_wrong_argument_is_explained(arguments, error, words):
    with pytest.raises(error, match=words):
        detect_drift(REFERENCE, sensors(50, 1), **arguments)


def test_the_false_alarm_rate_holds_for_the_whole_batch():
    alerts = [
        detect_drift(sensors(200, seed, 4), sensors(40, seed + 100, 4), false_alarm_rate=0.1).alert
        for seed in range(100)
    ]

    assert 0 < sum(alerts) <= 10


def test_importance_changes_the_order_and_no_verdict():
    batch = sensors(200, 1).eval("s1 = s1 + 2").eval("s2 = s2 + 1")
    plain = detect_drift(REFERENCE, batch)

    ranked = detect_drift(REFERENCE, batch, importance={"s2": 3, "s9": 4})

    assert (plain.columns, ranked.columns) == (["s1", "s2"], ["s2", "s1"])
    assert set(plain.findings) == set(ranked.findings)


def test_a_suspect_would_have_drifted_alone():
    reference, batch = sensors(500, 0), sensors(40, 1).drop(columns="tool") + np.linspace(0, 1, 20)

    findings = detect_drift(reference[batch.columns], batch).findings

    assert any(found.suspect and not found.drifted for found in findings)
    for found in findings:
        assert found.suspect == detect_drift(reference[[found.column]], batch).alert


def test_details_give_shares_and_no_values():
    batch = sensors(200, 1).assign(tool="SECRET", s1=731.0)
    batch["s2"] = batch["s2"].fillna(0).mask(batch.index < 120)

    details = {f.column: f.detail for f in detect_drift(REFERENCE, batch).findings if f.drifted}

    assert details == {
        "tool": "has categories that were not seen before in 100% of rows",
        "s1": "holds one value in 100% of rows, against 0%",
        "s2": "is missing in 60% of rows, against 1%",
    }


def test_changes_show_in_mostly_zero_and_many_levelled_columns():
    rng = np.random.default_rng(0)

    def claims(count, units=1, shops=200):
        paid = np.where(rng.random(count) < 0.9, 0, units * rng.lognormal(size=count))
        ids = [f"c{number}" for number in rng.integers(10**9, size=count)]
        shop = [f"shop {number}" for number in rng.integers(shops, size=count)]
        return pd.DataFrame({"paid": paid, "shop": shop, "id": ids})

    assert not detect_drift(claims(3000), claims(500)).alert
    assert detect_drift(claims(3000), claims(500, 100, 100)).columns == ["shop", "paid"]


@pytest.mark.parametrize("recast", [str, "float32", "Float64", object, "category"])
def test_the_same_values_in_another_type_have_not_drifted(recast):
    rows = pd.DataFrame({"dose": [0.1, 0.7, None] * 50, "flag": [True, False, True] * 50})

    assert not detect_drift(rows, rows.astype(recast)).alert
    assert not detect_drift(rows.astype(recast), rows).alert


CELLS = st.sampled_from(
    [
        st.floats(),
        st.integers(-3, 3),
        st.booleans(),
        st.text(max_size=2),
        st.none(),
        st.timedeltas(pd.Timedelta(0), pd.Timedelta(days=9)),
        st.one_of(st.floats(), st.text(max_size=2)),
    ]
)


@st.composite
def frames(draw):
    count = draw(st.integers(1, 30))
    return pd.DataFrame(
        {
            name: draw(st.lists(draw(CELLS) | st.none(), min_size=count, max_size=count))
            for name in (0, "{was}", "when", "who")
        }
    )


ROLES = st.fixed_dictionaries({}, optional={"time": st.just("when"), "groups": st.just("who")})


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@given(frames(), frames(), ROLES)
def test_any_two_frames_get_one_plain_finding_for_each_column(reference, batch, roles):
    drift = detect_drift(reference, batch, **roles)

    assert drift.tested == len({found.column for found in drift.findings}) == 4 - len(roles)
    for found in drift.findings:
        json.dumps(asdict(found), allow_nan=False)
        assert 0 <= found.effect <= 1
        assert 0 <= found.p_value <= 1
        assert not found.drifted or (found.suspect and found.p_value <= 0.01)


@given(frames(), ROLES)
def test_a_frame_has_not_drifted_from_itself(rows, roles):
    assert not detect_drift(rows, rows, **roles).alert
