"""The feature store against a row-by-row reckoning, on tables full of ties and corrections."""

import statistics

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rarecast.store.features import FeatureStore
from rarecast.store.manifest import CheckedFile
from rarecast.store.parts import Log, tidy_parts, write_parquet
from rarecast.store.range_stats import range_stats
from rarecast.store.rows import Rows
from rarecast.tables.keys import EVENT
from rarecast.validation.row_keys import row_keys
from rarecast.workspace.ledger import Admission
from rarecast.workspace.settings import Definition

STATS = ["count", "sum", "mean", "min", "max", "std", "distinct", "time_since_last"]
START = pd.Timestamp("2024-03-01")
days = st.integers(0, 12)
cards = st.sampled_from(["a", "b", "c", None])
payments = st.dictionaries(
    st.integers(0, 24).map(str),
    st.tuples(cards, days, st.sampled_from([1.0, 2.5, -4.0, 1e9, None])),
    min_size=1,
    max_size=12,
)
card_rows = st.lists(st.tuples(cards, days, st.none() | days), min_size=1, max_size=8)


def definition(features, **more):
    columns = {"category": ["id", "card"], "date": {"at": "year-first"}, "number": ["amount"]}
    roles = {"label": "y", "positive": "1", "negative": ["0"], "id": "id", "time": "at"}
    return Definition.checked(roles | {"columns": columns, "features": features} | more)


def dates(numbers):
    return (START + pd.to_timedelta(pd.Series(numbers, dtype=float), "D")).dt.as_unit("us")


def stored(folder, frames, arrivals, mode="append"):
    files = []
    for load, (frame, day) in enumerate(zip(frames, arrivals, strict=True)):
        admission = Admission(at=str(START + pd.Timedelta(days=day)), load=load, mode=mode)
        part = f"{load}.parquet"
        files.append(
            CheckedFile(file="", hash=part, part=part, rows=len(frame), admission=admission)
        )
        write_parquet(folder / part, frame)
    tidy_parts(folder, files)
    return Log.of(folder, files)


def payment_rows(folder, files, table, mode="append"):
    frames = []
    for file in files:
        card, day, amount = zip(*file.values(), strict=True)
        frame = pd.DataFrame(
            {"id": list(file), "card": pd.Series(card, dtype="str"), "at": dates(day)}
        )
        frame["amount"] = pd.Series(amount, dtype=float)
        frames.append(pd.concat([row_keys(frame, frame.index, table), frame], axis=1))
    return Rows.of(stored(folder, frames, range(len(files)), mode), table)


def reckoned_window(earlier, day):
    values = [amount for _, amount in earlier]
    if not values:
        return [0, *[np.nan] * 5, 0, np.nan]
    spread = statistics.stdev(values) if len(values) > 1 else np.nan
    since = (day - max(earlier)[0]) * 86_400
    return [
        len(values),
        sum(values),
        statistics.fmean(values),
        min(values),
        max(values),
        spread,
        len(set(values)),
        since,
    ]


@settings(max_examples=120)
@given(st.lists(payments, min_size=1, max_size=10), st.integers(1, 9), st.booleans())
def test_windows_see_earlier_rows_as_they_were_known(tmp_path_factory, files, length, snapshots):
    window = {"window": f"{length}d", "by": "card", "column": "amount", "stats": STATS}
    mode = "snapshot" if snapshots else "append"
    table = definition([window], delivery=mode)
    rows = payment_rows(tmp_path_factory.mktemp("parts"), files, table, mode)

    built = FeatureStore(rows, {}, table).inputs(rows.current).set_index("id")

    known, seen_on_arrival = {}, {}
    for file in files:
        known = file if snapshots else known | file
        seen_on_arrival = dict.fromkeys(file, known) | seen_on_arrival
    assert sorted(built.index) == sorted(known)
    for name, (card, day, _) in known.items():
        earlier = [
            (then, amount)
            for other, (owner, then, amount) in seen_on_arrival[name].items()
            if owner == card and day - length <= then < day and amount is not None
        ]
        expected = reckoned_window(earlier, day) if card else [np.nan] * 8
        found = built.loc[name, [f"amount_{stat}_{length}d" for stat in STATS]]
        assert_allclose(found.to_numpy(dtype=float), expected, rtol=1e-9)


@settings(max_examples=120)
@given(payments, st.lists(st.tuples(days, card_rows), min_size=1, max_size=4))
def test_a_join_takes_the_latest_value_that_was_true_and_known(tmp_path_factory, file, sides):
    join = {"join": "cards", "by": "card", "time": "true", "available_at": "known"}
    table = definition([join], joined=[{"limit": "number"}])
    rows = payment_rows(tmp_path_factory.mktemp("parts"), [file], table)
    frames, values = [], []
    for load, (arrival, entries) in enumerate(sides):
        card, true, known = zip(*entries, strict=True)
        limits = np.arange(len(values), len(values) + len(entries), dtype=float)
        columns = {"card": pd.Series(card, dtype="str"), "true": dates(true), "known": dates(known)}
        frames.append(pd.DataFrame(columns | {"limit": limits}))
        for (card, true, known), limit in zip(entries, limits, strict=True):
            values.append(
                (card, true, known if known is not None else arrival if load else true, limit)
            )
    side = stored(tmp_path_factory.mktemp("cards"), frames, [arrival for arrival, _ in sides])

    built = FeatureStore(rows, {"cards": side}, table).inputs(rows.current)

    expected = [
        max(
            (value[1:] for value in values if card and value[0] == card and max(value[1:3]) <= day),
            default=[np.nan],
        )[-1]
        for card, day, _ in file.values()
    ]
    assert built["id"].tolist() == list(file)
    assert_array_equal(built["limit"], expected)


@given(
    st.lists(
        st.tuples(st.sampled_from("ab"), st.booleans(), st.sampled_from([0, 1, None])),
        min_size=1,
        max_size=12,
    )
)
def test_a_blank_erases_no_label_and_a_label_file_outranks_an_inline_one(tmp_path_factory, entries):
    table, entries = definition([]), [("a", False, None), ("b", False, None), *entries]
    frames = [pd.DataFrame({"id": [name]}) for name, _, _ in entries]
    frames = [
        row_keys(frame, frame.index, table).assign(
            **{EVENT: np.nan if label is None else float(label)}
        )
        for frame, (_, _, label) in zip(frames, entries, strict=True)
    ]
    log = stored(tmp_path_factory.mktemp("parts"), frames, range(len(frames)))
    for file, (_, labels_only, _) in zip(log.files, entries, strict=True):
        file.labels_only = labels_only

    found = Rows.of(log, table).current["event"]

    for name, event in zip("ab", found, strict=True):
        said = [
            (filed, order, y)
            for order, (n, filed, y) in enumerate(entries)
            if n == name and y is not None
        ]
        assert_array_equal(event, max(said, default=[np.nan])[-1])


@pytest.mark.parametrize("stat", ["sum", "mean", "std"])
def test_a_window_s_value_does_not_depend_on_the_rows_around_it(stat):
    values = np.random.default_rng(0).lognormal(0, 5, 500)
    first = np.arange(400)

    among_all = range_stats(values, first, first + 77, {stat})[stat]
    alone = [range_stats(values[n:], first[:1], first[:1] + 77, {stat})[stat][0] for n in first]

    assert among_all.tolist() == alone


def test_a_year_of_files_is_read_from_a_few_bundles(tmp_path):
    frames = [pd.DataFrame({"n": [float(n)]} | ({"m": [1.0]} if n % 2 else {})) for n in range(365)]

    log = stored(tmp_path, frames, range(365))

    assert len(log.pieces) == 5 + 5 + 5
    assert log.read({"n": "number"})["n"].tolist() == list(range(365))
    assert log.read({"m": "number"}, np.array([301, 2, 301]))["m"].fillna(0).tolist() == [1, 0, 1]
