from decimal import Decimal
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import features_and_label

from rarecast import check_fidelity, read_table, synthesize
from rarecast.augment.generators import GENERATORS, generate_in_folds
from rarecast.augment.layout import Layout
from rarecast.classifier.options import Augmentation
from rarecast.classifier.preparation import Labelled
from rarecast.errors import RarecastError
from rarecast.models.compute import Compute

X, y = features_and_label(900)
rng = np.random.default_rng(0)
ADMITTED = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=900), unit="D")
MIXED = X.assign(
    urgent=X["grade"] > 3,
    flow=X["flow"].mask(X.index % 2 == 0),
    dose=(X["flow"] * 2).round().mask(X.index % 2 == 0) / 2,
    tool=X["tool"].mask(X.index.isin(y.index[y == 1][:5]), "rare"),
    admitted=ADMITTED,
    discharged=ADMITTED + pd.to_timedelta(rng.integers(4, size=900), unit="D"),
)
EVENTS = MIXED[y == 1]
# test_baselines.py has these, with less training.
FAST = [name for name in GENERATORS if name not in ("ctgan", "tvae", "tabddpm", "forest_diffusion")]


def test_the_settings_offer_every_generator():
    assert set(get_args(Augmentation)) == {"auto", "none", *GENERATORS}


@pytest.mark.parametrize("method", FAST)
def test_rows_are_valid_and_keep_rare_levels_gaps_and_rules(method):
    rules = ["discharged >= admitted", "heat > 0"]

    rows = synthesize(MIXED, y, 600, method=method, rules=rules, random_state=0)

    assert len(rows) == 600
    assert rows.dtypes.equals(MIXED.dtypes)
    assert set(rows["grade"]) <= {1, 2, 3, 4, 5}
    assert set(rows["tool"]) == {"A", "B", "NA", "rare"}
    assert rows["heat"].between(1e-9, EVENTS["heat"].max()).all()
    assert (rows["dose"].dropna() % 0.5 == 0).all()
    assert rows["flow"].isna().mean() == pytest.approx(EVENTS["flow"].isna().mean(), abs=0.1)
    assert rows["flow"].isna().equals(rows["dose"].isna())
    assert (rows["discharged"] >= rows["admitted"]).all()
    assert rows["admitted"].equals(rows["admitted"].dt.normalize())


@pytest.mark.parametrize("method", ["copula", "flow_vae"])
def test_the_best_generators_pass_the_gate_and_repeat_under_a_seed(method):
    rows, again = (synthesize(MIXED, y, 200, method=method, random_state=1) for _ in range(2))

    assert check_fidelity(EVENTS, rows).reasons == []
    assert rows.equals(again)


def test_auto_takes_the_copula_or_with_few_events_smote():
    assert synthesize(X, y, 3, random_state=0).attrs["method"] == "copula"
    assert synthesize(X, y.index < 4, 3, random_state=0).attrs["method"] == "smote"


@pytest.mark.parametrize("method", FAST)
def test_a_fold_s_events_are_made_without_its_held_out_rows(method):
    _, table = Labelled.of(X[:300], y[:300].to_numpy(dtype=bool)).folded(0)
    table.codes[table.fold == 0, 1] += 1000
    layout = Layout.fit(table.codes, table.is_category)

    made = generate_in_folds(method, table, layout, [50] * 5, Compute("cpu", 1, 0))

    assert made[0][:, 1].max() < 100 < made[1][:, 1].max()


CELLS = {
    "number": st.floats(-1e9, 1e9) | st.just(np.nan),
    "whole": st.integers(-3, 3),
    "text": st.sampled_from(["a", "b", None]),
    "constant": st.just(7.5),
    "empty": st.just(np.nan),
}


@settings(max_examples=60)
@given(st.data(), st.sampled_from(["auto", "smote", "copula", "tabkde", "vae"]), st.integers(1, 40))
def test_any_small_table_gives_rows_of_its_own_values(data, method, n_rows):
    kinds = data.draw(st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=4))
    columns = [data.draw(st.lists(CELLS[kind], min_size=24, max_size=24)) for kind in kinds]
    frame = pd.DataFrame(dict(enumerate(columns)))

    rows = synthesize(frame, np.arange(24) < 9, n_rows, method=method, random_state=0)

    assert rows.shape == (n_rows, len(kinds))
    for column, kind in enumerate(kinds):
        real, made = frame[column][:9], rows[column]
        assert real.isna().any() or made.notna().all()
        if kind == "text":
            assert made.dropna().isin(real).all()
        else:
            assert made.dropna().between(real.min(), real.max()).all()


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("heat => flow", "should compare"),
        ("haet > 0", "Did you mean 'heat'"),
        ("heat > flwo", "Did you mean 'flow'"),
        ("tool > 1", "must compare numbers"),
        ("heat > 99", "Check that the real events do"),
        ("__import__('os') > 0", "not among the features"),
    ],
)
def test_a_rule_that_cannot_be_used_says_why(rule, message):
    with pytest.raises(RarecastError, match=message):
        synthesize(X, y, 10, rules=[rule])


def test_durations_are_read_and_made_as_numbers(tmp_path):
    stays = pd.DataFrame({"stay": pd.to_timedelta((X["heat"] * 1000).round(), unit="min")})
    stays.to_parquet(tmp_path / "stays.parquet")

    made = synthesize(stays, y, 100, method="copula", random_state=0)["stay"]

    assert made.dtype == stays["stay"].dtype
    assert made.equals(made.dt.round("min"))
    assert not made.isin(stays["stay"]).all()
    assert read_table(tmp_path / "stays.parquet")["stay"].equals(stays["stay"].dt.total_seconds())


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_large_numbers_and_python_objects_come_back_as_they_were():
    rng = np.random.default_rng(0)
    odd = pd.DataFrame(
        {
            "millis": pd.array(rng.integers(10**13, 10**14, 900), dtype="Int64"),
            "capped": pd.array(rng.choice([1, 2**63 - 1], 900), dtype="Int64"),
            "huge": X["heat"] * 1e300,
            "flag": (X["grade"] > 3).astype(object).mask(X.index % 5 == 0),
            "count": X["grade"].astype(int).astype(object),
            "day": ADMITTED.date,
            "price": [Decimal(f"{heat:.2f}") for heat in X["heat"]],
        }
    )

    rows = synthesize(odd, y, 100, method="copula", random_state=0)

    assert rows.dtypes.equals(odd.dtypes)
    assert (rows["capped"] > 0).all()
    for name in ("flag", "count", "day", "price"):
        assert set(map(type, rows[name].dropna())) == set(map(type, odd[name].dropna()))


def test_many_rows_come_whole_and_too_many_are_refused():
    assert len(synthesize(X, y, 50_001, random_state=0).drop_duplicates()) > 45_000
    with pytest.raises(RarecastError, match="from 1 to 5,000,000"):
        synthesize(X, y, 10**9)
