"""Joins, windows, maturity and past training tables, through files in a workspace."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from support import kinds, later, lots, reasons, timed

from rarecast.errors import SettingsError
from rarecast.stages.champion import Version
from rarecast.stages.exporting import export_training_table
from rarecast.stages.file_scoring import score_file
from rarecast.stages.learning import labelled_rows, read_training
from rarecast.store.scores import ScoreLog
from rarecast.workspace.paths import Table

JOIN = "features:\n- {join: cards, by: card, time: updated, available_at: loaded}\n"
WINDOW = "- {window: 7d, by: card, column: amount, stats: [count, sum, time_since_last]}"


def payments(*rows):
    frame = pd.DataFrame(rows, columns=["card", "at", "amount"])
    return frame.assign(id=range(len(frame)), failed=frame.index % 2)


def add(site, rows, features):
    return site.add(rows, id="id", entity="card", time="at").set(features)


def test_a_row_never_sees_a_later_correction(site):
    add(site, payments(("a", "2024-03-05", 1), ("a", "2024-03-10", 1)), JOIN)
    site.take("1.csv", "card,updated,loaded,limit\na,2024-03-01,2024-03-01,10\n", "cards")

    site.take("2.csv", "card,updated,loaded,limit\na,2024-03-01,2024-03-09,99\n", "cards")
    assert site.training()["limit"].tolist() == [10, 99]

    # With no available_at, this one is known only from today.
    site.take("3.csv", "card,updated,loaded,limit\na,2024-03-02,,55\n", "cards")
    assert site.training()["limit"].tolist() == [10, 99]


def test_a_restatement_in_the_first_load_was_not_known_then(site):
    add(
        site,
        payments(("a", "2024-03-05", 1), ("a", "2024-03-10", 1)),
        JOIN.replace(", available_at: loaded", ""),
    )
    site.drop("1.csv", "card,updated,limit\na,2024-03-01,10\n", "cards")

    site.take("2.csv", "card,updated,limit\na,2024-03-01,99\na,2024-03-08,20\n", "cards")

    assert site.training()["limit"].tolist() == [10, 20]


def test_payments_in_one_second_and_a_card_with_no_history(site):
    second = "2024-03-05 10:00:00"
    rows = payments(
        ("a", second, 5), ("a", second, 7), ("b", second, 1), ("a", "2024-03-05 10:01", 2)
    )
    add(site, rows, JOIN + WINDOW)

    site.take("1.csv", "card,updated,loaded,limit\na,2024-03-01,2024-03-01,10\n", "cards")

    table = site.training()
    assert table["id"].tolist() == ["0", "1", "2", "3"]
    assert_array_equal(table["limit"], [10, 10, np.nan, 10])
    assert table["amount_count_7d"].tolist() == [0, 0, 0, 2]
    assert_array_equal(table["amount_sum_7d"], [np.nan, np.nan, np.nan, 12])
    assert table["amount_time_since_last_7d"][3] == 60


def history(count=600, first=0):
    """Lots fail on cards with a low limit."""
    rows = timed(lots(count, seed=first, first=first)).rename(
        columns={"lot": "id", "made": "at", "flow": "amount"}
    )
    rows["card"] = np.random.default_rng(first).integers(40, size=count).astype(str)
    return rows.assign(failed=rows["failed"] | (rows["card"].astype(int) % 5 == 0))


LIMITS = pd.DataFrame({"card": range(40), "updated": "2023-12-01", "loaded": "2023-12-01"}).assign(
    limit=lambda cards: cards["card"] % 5 * 100
)


def test_a_row_has_the_same_features_in_training_the_score_stage_and_a_scored_file(
    site, monkeypatch
):
    add(site, history(), JOIN + WINDOW).drop("1.csv", LIMITS, "cards")
    site.run()
    today, seen, scores = history(60, first=600), [], Version.scores
    monkeypatch.setattr(Version, "scores", lambda *a: seen.append(a[1]) or scores(*a))
    today.drop(columns="failed").to_csv(source := site.root / "today.csv", index=False)

    score_file(site.table, source, site.root / "out.csv")
    before_storing = pd.read_csv(site.root / "out.csv")
    site.drop("today.csv", source.read_text())
    site.run()
    # A row from last week comes late. It changes no row that has come already.
    site.take("late.csv", history(1, first=590).assign(id="late", card=today["card"][0]))
    site.take("labels.csv", today[["id", "failed"]])
    score_file(site.table, source, site.root / "out.csv")

    learned = site.training().set_index("id").loc[today["id"]].reset_index().drop(columns="failed")
    assert learned["amount_count_7d"].median() > 2
    assert len(seen) == 3
    for frame in seen:
        assert_frame_equal(frame[learned.columns[3:]], learned.iloc[:, 3:], check_exact=True)
    (scored,) = ScoreLog.load(site.table.score_log).files
    kept = pd.read_parquet(site.table.scores / scored.stored)
    assert_allclose(kept["probability"], before_storing["probability"])

    status = site.take("2.csv", LIMITS.drop(columns="limit").assign(colour=1), "cards")
    assert "lacks 1" in reasons(status)["cards/2.csv"]


def test_side_files_are_validated_and_tables_share_them(site):
    add(site, history(), JOIN).drop("1.csv", LIMITS, "cards")
    site.run("monitor")
    status = site.take("2.csv", LIMITS.assign(limit="SECRET"), "cards")
    assert "'limit' should hold numbers" in reasons(status)["cards/2.csv"]
    assert kinds(status) == ["quarantine"]
    first = site.training()

    site.add(history(), name="other", id="id", entity="card", time="at").set(
        JOIN.replace("}", ", prefix: c_}")
    )

    assert kinds(site.run("monitor")) == ["quarantine"]
    assert site.training()["c_limit"].equals(first["limit"])
    assert len(list(Table(site.workspace, "cards").parts.glob("*.parquet"))) == 1


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ("- {join: nothing, by: card}", "needs the side table in data/nothing/"),
        ("- {join: lots, by: card}", "table with a label"),
        ("- {join: cards, by: card}", "Give its join a time"),
        ("- {join: cards, by: card, time: updated, columns: [limt]}", "Did you mean 'limit'"),
        (
            "- {join: cards, by: card, time: updated}\n" * 2,
            "Give one of the joins or windows a prefix",
        ),
        ("- {window: 7d, by: card, column: failed}", "before they are known"),
        ("- {window: 7, by: card}", "needs a unit"),
        ("- {window: 3m, by: card}", "30min"),
        ("- {window: 7d, by: card, column: tool, stats: [mean]}", "is no number"),
        ("- {widow: 7d}", "begins with"),
    ],
)
def test_a_wrong_feature_is_explained(site, features, message):
    add(site, history(60), f"features:\n{features}")
    site.drop("1.csv", pd.concat([LIMITS, LIMITS.assign(updated="2023-12-02")]), "cards")

    with pytest.raises(SettingsError, match=message):
        site.run("features")


def test_young_rows_are_scored_and_counted_but_neither_fitted_nor_evaluated(site):
    rows = timed(lots(800), hours=6)
    rows.loc[rows.index[-120:], "failed"] = 0

    status = site.add(rows, id="lot").set("label_delay: 60d").run()

    assert (status["rows"], status["labelled"], status["immature"]) == (800, 560, 240)
    assert site.training()["made"].max() == rows["made"].max() - pd.Timedelta(days=60)
    assert status["champion"]["events"] < rows["failed"][280:560].sum()
    assert [file.rows for file in ScoreLog.load(site.table.score_log).files] == [240]


def test_unreported_rows_are_negatives_once_the_label_feed_has_passed_them(site):
    def days(first, count):
        return timed(lots(count, seed=first, first=first), hours=24)

    first = days(0, 100).assign(failed=lambda rows: rows["failed"].where(rows["failed"] == 1))
    site.add(first, id="lot", settings={"unlabelled": "negative", "label_delay": "30d"})
    assert site.run("features")["labelled"] == 70

    assert site.take("rows.csv", days(100, 50).drop(columns="failed"))["labelled"] == 70
    site.take("bad.csv", "lot,failed\n00105,fraud\n")
    status = site.take("chargebacks.csv", "lot,failed\n00110,1\n00140,1\n")
    assert (status["labelled"], "No label matures" in status["notes"][-1]["note"]) == (70, True)
    (site.table.data / "bad.csv").unlink()
    status = site.run("features")

    assert (status["labelled"], status["quarantined"]) == (120, [])
    assert site.training()["failed"][100:].tolist() == [n == 110 for n in range(100, 120)]


def test_any_past_training_table_can_be_exported(site):
    site.add(timed(lots(100)), id="lot").run("features")
    tables = {pd.Timestamp.now("UTC"): site.training()}
    for name, rows in {
        "new.csv": timed(later()),
        "labels.csv": "lot,failed\n00000,1\n00001,1\n00002,1\n",
        "fix.csv": timed(lots(1)).assign(heat=2.5),
    }.items():
        site.take(name, rows)
        tables[pd.Timestamp.now("UTC")] = site.training()
    tables["2024-01-02"] = next(iter(tables.values()))[:25]

    for when, expected in tables.items():
        export_training_table(site.table, out := site.root / "then.parquet", str(when))
        assert_frame_equal(pd.read_parquet(out), expected)
    with pytest.raises(SettingsError, match="no time"):
        export_training_table(site.table, out, "last week")


@pytest.mark.parametrize("stand_in", ["UNKNOWN", "000000"])
def test_a_placeholder_is_nobody_s_history_and_no_group(site, stand_in):
    rows = history().assign(card=lambda r: ("c" + r["card"]).mask(r.index % 3 > 0, stand_in))

    add(site, rows, "features:\n" + WINDOW).run("features")

    training, definition = read_training(site.table)
    assert training["amount_count_7d"].isna().tolist() == (rows["card"] == stand_in).tolist()
    assert np.bincount(labelled_rows(training, definition).groups).max() < 20


def test_dates_become_local_hours_and_ages(site):
    rows = lots(100).assign(
        made=pd.date_range("2024-03-28", periods=100, freq="2h"), birth_date="2024-03-01 00:00"
    )
    rows.loc[::2, "birth_date"] = "2024-02-01 00:00"
    site.add(rows, id="lot", timezone="Europe/Berlin")
    site.take("zoned.csv", later(1).assign(made="2024-07-01T10:00:00Z", birth_date="2024-07-01"))

    table = site.training()
    assert table["made"][[0, 99]].tolist() == [
        pd.Timestamp("2024-03-27 23:00"),
        pd.Timestamp("2024-04-05 04:00"),
    ]
    assert table["made_hour"][[0, 99, 100]].tolist() == [0, 6, 12]
    assert table["birth_date_age_days"][[0, 100]].tolist() == [56, 0.5]
    site.edit("drop: []", "drop: [birth_date, made]")
    site.run("features")
    assert list(site.training()) == ["lot", "made", "heat", "flow", "grade", "tool", "failed"]


def test_a_numeric_time_takes_spans_and_side_files_in_its_own_units(site):
    rows = pd.DataFrame(
        {"id": range(4), "card": "a", "at": [1, 2, 5, 9], "amount": 1, "failed": [0, 1] * 2}
    )
    add(site, rows, "features:\n- {join: cards, by: card, time: step}\n- {window: 3, by: card}")
    site.take("1.csv", "card,step,limit\na,2,10\n", "cards")
    site.take("2.csv", "card,step,limit\na,3,20\n", "cards")

    site.take("more.csv", rows[:1].assign(id=4, at=10))

    assert_array_equal(site.training()["limit"], [np.nan, 10, 10, 10, 20])
    assert site.training()["card_count_3"].tolist() == [0, 1, 1, 0, 1]


def test_a_join_never_compares_local_times_with_utc(site):
    site.add(timed(lots()), id="lot").set("features:\n- {join: tools, by: tool, time: since}")
    site.take("old.csv", "tool,since,age\nA,2024-01-01 03:00,1\n", "tools")
    before = site.training()["age"]
    status = site.take("utc.csv", "tool,since,age\nA,2024-01-09 03:00Z,2\n", "tools")
    assert "Set timezone" in status["quarantined"][0]["reason"]

    with pytest.raises(SettingsError, match=r"Set timezone in pipelines/tools\.yaml"):
        site.set("timezone: America/New_York").run("features")

    with site.table.sides()[0].settings.open("a") as settings:
        settings.write("timezone: America/New_York\n")
    assert site.run("features")["quarantined"] == []
    assert site.training()["age"].equals(before)
