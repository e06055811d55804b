import numpy as np
import pandas as pd
import pytest
from scipy.stats import kendalltau, skew
from support import lots

from rarecast import check_fidelity
from rarecast.augment.layout import Layout
from rarecast.augment.resemblance import associations, measure_resemblance


def rows(seed, failed=1):
    table = lots(1200, seed).query(f"failed == {failed}").drop(columns=["lot", "failed"])
    rng = np.random.default_rng(seed)
    return table.reset_index(drop=True).assign(
        wear=lambda t: t["heat"] + rng.normal(0, 0.6, len(t)),
        load=lambda t: t["flow"] + rng.normal(0, 5, len(t)),
    )


REAL, FRESH = rows(0), rows(1)


def test_fresh_real_events_pass_and_measure_well():
    fidelity = check_fidelity(REAL, FRESH, normal=rows(2, failed=0))

    assert fidelity.passed
    assert fidelity.tstr_auprc > 0.6
    assert abs(fidelity.tstr_gap) < 0.03
    assert fidelity.plausibility > 0.85
    assert fidelity.js < 0.1
    assert fidelity.cad < 0.1


@pytest.mark.parametrize("count", [6, 15, 40])
def test_few_fresh_events_pass_too(count):
    trials = [check_fidelity(rows(seed)[:count], rows(99 - seed)[:count]) for seed in range(25)]

    assert sum(fidelity.passed for fidelity in trials) >= 24


def jittered(frame, share):
    numbers = frame.select_dtypes("number")
    noise = np.random.default_rng(0).normal(size=numbers.shape)
    return frame.assign(**(numbers + share * noise * numbers.std().to_numpy()))


SPOILT = {
    "copies": (REAL, "copies"),
    "near copies": (jittered(REAL, 0.05), "copies"),
    "one row": (pd.concat([FRESH[:1]] * 200), "collapsed"),
    "a few modes": (jittered(pd.concat([FRESH[:25]] * 8), 0.05), "collapsed"),
    "shuffled": (FRESH.apply(np.random.default_rng(0).permutation), "relations between columns"),
    "normal rows": (rows(1, failed=0), "a forest tells"),
    "a lost level": (FRESH.replace({"tool": {"B": "A"}}), "lost in 'tool'"),
    "a shift": (FRESH.assign(flow=FRESH["flow"] + 4, load=FRESH["load"] + 4), "MMD²"),
}


@pytest.mark.parametrize("case", SPOILT)
def test_the_gate_names_the_failed_check(case):
    synthetic, reason = SPOILT[case]

    fidelity = check_fidelity(REAL, synthetic)

    assert not fidelity.passed
    assert reason in " ".join(fidelity.reasons)


def test_rows_that_repeat_by_nature_are_no_copies():
    assert check_fidelity(REAL[["grade", "tool"]], FRESH[["grade", "tool"]]).passed


def test_a_model_finds_normal_rows_implausible_as_events():
    assert check_fidelity(REAL, rows(1, 0), normal=rows(2, 0)).plausibility < 0.6


def test_marginal_measures_follow_their_definitions():
    rng = np.random.default_rng(0)
    real = pd.DataFrame(
        {
            "tail": rng.gamma(2, size=400),
            "humps": rng.normal(size=400) + np.arange(400) % 2 * 8,
            "level": ["a"] * 396 + ["b"] * 4,
        }
    )
    made = real.assign(tail=rng.normal(2, 0.5, 400), humps=rng.normal(4, size=400), level="b")

    fidelity = check_fidelity(real, made, rules=["tail < 2"])

    gaps = np.abs(skew(real[["tail", "humps"]]) - skew(made[["tail", "humps"]]))
    assert fidelity.skew == fidelity.flagged_skew == pytest.approx(gaps.mean())
    assert (fidelity.peaks, fidelity.flagged_peaks) == (0.5, 0.5)
    assert fidelity.js == fidelity.flagged_js == pytest.approx(0.979, abs=0.001)
    assert fidelity.valid_share == np.mean(made["tail"].between(real["tail"].min(), 2))


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_skew_and_peaks_do_not_depend_on_the_unit(unit):
    rng = np.random.default_rng(0)
    humps = np.r_[rng.exponential(size=60), rng.normal(9, 1, 30)][:, None]
    bell = rng.normal(size=(90, 1))
    layout = Layout.fit(humps, np.array([False]))

    plain, scaled = (measure_resemblance(humps * u, bell * u, layout) for u in (1, unit))

    assert scaled.skew == pytest.approx(plain.skew)
    assert scaled.peaks == plain.peaks == 1


def test_associations_follow_their_definitions():
    level = REAL["tool"].factorize()[0]
    table = np.column_stack([REAL["grade"], REAL["heat"], level, level, level * 3.0])

    matrix = associations(table, np.array([False, False, True, True, False]))

    means = REAL["heat"].groupby(level).transform("mean")
    assert matrix[0, 1] == pytest.approx(kendalltau(REAL["grade"], REAL["heat"]).statistic)
    assert matrix[1, 2] == pytest.approx(means.std() / REAL["heat"].std())
    assert matrix[2, 3:] == pytest.approx([1, 1])


@pytest.mark.parametrize("spelt", [str, object])
def test_a_column_has_the_kind_of_the_real_rows(spelt):
    def dated(table):
        days = pd.to_timedelta((table["heat"] * 100).round(), unit="D")
        return table.assign(seen=pd.Timestamp("2024-01-01") + days)

    real, fresh, normal = dated(REAL), dated(FRESH), dated(rows(2, failed=0))
    respelt = fresh.astype({"seen": spelt, "wear": spelt})

    fidelity, expected = (check_fidelity(real, made, normal=normal) for made in (respelt, fresh))

    assert fidelity.reasons == []
    assert fidelity.mmd2 == pytest.approx(expected.mmd2)


def test_values_beyond_single_precision_count_as_missing():
    real, fresh, normal = (
        table.assign(load=table["load"].mask(table.index % 9 == 0, 1e300))
        for table in (REAL, FRESH, rows(2, failed=0))
    )

    assert check_fidelity(real, fresh, normal=normal).tstr_auprc > 0
