"""What keeps flowing with an alert, what the champion needs, and a person's overrides."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from support import kinds, later, lots, public_table, reasons, timed

from rarecast.errors import DataError, SettingsError
from rarecast.stages.file_scoring import score_file
from rarecast.stages.vetting import accept_file, check_file
from rarecast.stages.widening import take_up_columns


def test_absent_columns_are_missing_with_one_alert_unless_the_champion_relies_on_them(site):
    site.add(lots(), id="lot").run()
    site.drop("1.csv", later(40, 1000).drop(columns="flow"))
    site.drop("2.csv", later(40, 2000).drop(columns=["flow", "grade"]))
    status = site.take("3.csv", later(40, 3000).drop(columns="heat"))

    assert "'heat', on which the champion relies" in reasons(status)["3.csv"]
    assert kinds(status) == ["quarantine", "columns"]
    assert status["alerts"][1]["columns"] == ["flow", "grade"]
    assert site.training()[["flow", "grade"]].isna().sum().tolist() == [80, 40]
    assert score_file(site.table, site.table.data / "2.csv", site.root / "out.csv")[0] == 40

    before = site.table.training.read_bytes()
    shutil.rmtree(site.table.store)
    assert list(reasons(site.run("features"))) == ["3.csv"]
    assert site.table.training.read_bytes() == before


def test_a_few_impossible_cells_become_missing_with_their_rows(site):
    site.add(timed(lots()), id="lot")
    rows = timed(later(100)).astype({"made": str, "flow": object})
    rows.loc[[2, 6], "heat"] = [np.inf, -np.inf]
    rows.loc[[3, 4], "made"] = ["9999-12-31 00:00:00", "2204-02-01 00:00:00"]

    status = site.take("day2.csv", rows)

    notes = " ".join(note["note"] for note in status["notes"])
    assert "'heat' is infinite in 2 of its 100 cells (rows 3, 7)" in notes
    assert "'made' is in the far future in 2 of its 100 cells (rows 4, 5)" in notes
    assert (status["rows"], status["labelled"], status["alerts"]) == (500, 498, [])
    assert site.training()["heat"].isna().sum() == 2


ODD = {
    "event_rate": later(100).assign(failed=np.arange(100) % 2),
    "row_count": later(3),
    "range": later(100).assign(flow=lambda rows: rows["flow"].mask(rows.index == 7, 5000)),
}


@pytest.mark.parametrize("kind", ODD)
def test_an_odd_file_is_taken_with_an_alert_that_resolves_itself(site, kind):
    site.add(lots(), id="lot")
    for day in (2, 3, 4):
        assert site.take(f"{day}.csv", later(100, 1000 * day))["alerts"] == []

    status = site.take("odd.csv", ODD[kind])
    assert (status["rows"], kinds(status)) == (700 + len(ODD[kind]), [kind])
    assert "5000" not in json.dumps(status["alerts"][0]["message"])

    for day in (5, 6, 7):
        status = site.take(f"{day}.csv", later(100, 1000 * day))
    assert status["alerts"] == []


def test_a_list_of_events_or_a_day_of_failures_is_no_inverted_file(site):
    site.add(lots(), id="lot")
    site.drop("failures.csv", later(200).assign(failed=1))

    status = site.take("events.csv", lots(60)[["lot"]].assign(failed=1))

    assert (status["quarantined"], kinds(status)) == ([], ["event_rate"])


def test_users_own_expectations_quarantine_or_warn_and_quote_no_cell(site):
    site.add(lots(), id="lot").set("""
        expectations:
          - {type: expect_column_values_to_be_between, column: grade, min_value: 1, max_value: 5}
          - type: expect_column_values_to_be_in_set
            kwargs: {column: tool, value_set: [A, B, NA]}
            severity: warning
    """)
    site.drop(
        "grade.csv", later().assign(grade=lambda rows: rows["grade"].mask(rows.index == 1, 77))
    )

    status = site.take("tool.csv", later(10, 2000).assign(tool="SECRET"))

    assert "to_be_between on 'grade' fails in 1 row (rows 2)" in reasons(status)["grade.csv"]
    assert kinds(status) == ["quarantine", "expectation"]
    assert "SECRET" not in json.dumps(status)
    for old, new, message in [
        ("column: grade", "column: grad", "Did you mean 'grade'"),
        ("min_value", "least", "least"),
        ("be_between", "be_betwen", "Did you mean 'expect_column_values_to_be_between'"),
    ]:
        site.edit(old, new)
        with pytest.raises(SettingsError, match=message):
            site.run("validate")


def test_accept_overrides_a_quarantine_on_the_record(site):
    site.add(lots(), id="lot")
    site.drop("cut.csv", later().to_csv(index=False)[:-12])
    site.drop("empty.csv", "")
    site.take("words.csv", later(10, 2000).assign(flow="ERR"))

    printed = site.shell(
        "rarecast", "accept", "lots", "data/lots/words.csv", "--reason", "Known fault"
    )
    accept_file(site.table, "cut.csv", "")

    assert "Accepted words.csv: 10 rows" in printed
    status = site.status()
    assert (status["rows"], kinds(status)) == (449, ["quarantine"])
    override = status["overrides"][1]
    assert (override["file"], override["reason"]) == ("words.csv", "Known fault")
    assert "should hold numbers" in override["overruled"]
    assert "Known fault" in site.table.ledger.read_text()
    assert "Known fault" in site.table.report.read_text()
    with pytest.raises(DataError, match="No rows can be read"):
        accept_file(site.table, "empty.csv", "")
    with pytest.raises(SettingsError, match="not quarantined"):
        accept_file(site.table, "first.csv", "")
    shutil.rmtree(site.table.store)
    assert site.run("features")["rows"] == 449


def test_an_accepted_correction_keeps_the_time_that_it_lacks(site):
    site.add(timed(lots()), id="lot")
    site.drop("other.csv", "a,b\n1,2\n")
    status = site.take("fix.csv", lots()[:5][["lot", "heat"]].assign(failed=1))
    assert "A file of late labels" in reasons(status)["fix.csv"]

    accept_file(site.table, "fix.csv", "")

    assert site.training()["made"].equals(timed(lots())["made"])
    with pytest.raises(DataError, match="none of the table's columns"):
        accept_file(site.table, "other.csv", "")


def test_a_label_file_may_repeat_an_id_only_with_the_same_label(site):
    site.add(lots(), id="lot").drop("doubt.csv", "lot,failed\n00002,1\n00002,0\n")

    status = site.take("twice.csv", "lot,failed\n00001,1\n00001,1\n")

    assert (list(reasons(status)), site.training()["failed"][1]) == (["doubt.csv"], 1)


def test_check_judges_a_file_and_stores_nothing(site, tmp_path):
    site.add(lots(), id="lot").run("monitor")

    def stored():
        files = (path for path in site.root.rglob("*") if path.parent.name != "locks")
        return {path: path.read_bytes() for path in files if path.is_file()}

    before = stored()
    later().drop(columns="flow").to_csv(good := tmp_path / "good.csv", index=False)
    lots()[:300].to_csv(again := tmp_path / "again.csv", index=False)

    assert [oddity.kind for oddity in check_file(site.table, good).oddities] == ["columns"]
    printed = site.shell("rarecast", "check", "lots", again, succeeds=False)

    assert "would be quarantined. 300 of its 300 rows are stored already" in printed
    assert stored() == before


def test_schema_update_takes_up_new_columns_and_screens_them(site):
    site.add(lots(), id="lot")
    rows = later(200)
    rows = rows.assign(
        speed=rows["flow"] * 2, shift="night", scrapped=rows["failed"], seen="13/01/2024"
    )
    site.take("wider.csv", rows)

    decided = take_up_columns(site.table, False, None)
    status = site.run("monitor")

    assert "Left out 'scrapped': it settles the label without exception." in decided
    assert site.training()[["speed", "shift", "seen"]].count().tolist() == [200] * 3
    assert "scrapped" not in site.training()
    assert (status["rows"], status["notes"], status["alerts"]) == (600, [], [])
    assert "# the event" in site.table.settings.read_text()
    assert "No file has a new column" in site.shell("rarecast", "schema", "update")


def test_schema_update_screens_each_row_once_and_by_its_late_label(site):
    site.add(lots(), id="lot", drop=["grade"]).set("delivery: overlap")
    site.edit("missing: []", "missing: [ERR]")
    site.edit('decimal: "."', 'decimal: ","')
    rows = later(210)
    rows = rows.assign(
        ref="R" + rows["lot"], scrapped=rows["failed"], kg=["ERR", "1,234", "2"] * 70
    )
    for size in (190, 200, 210):
        text = rows[:size].drop(columns="failed").to_csv(index=False, sep=";", decimal=",")
        site.drop(f"{size}.csv", text)
    site.take("labels.csv", rows[["lot", "failed"]])

    take_up_columns(site.table, False, None)

    assert site.run("features")["quarantined"] == []
    assert site.training()["kg"].min() == 1.234
    text = site.table.settings.read_text()
    assert "drop: [ref, scrapped, grade]" in text
    assert "entity: null " in text


def test_many_new_columns_quarantine_no_stored_file(site):
    site.add(lots(), id="lot").take("wide.csv", later().assign(**dict.fromkeys("abcdef", 1)))

    take_up_columns(site.table, False, None)

    status = site.run("monitor")
    assert (status["rows"], status["alerts"]) == (440, [])


def test_a_new_column_under_a_feature_s_name_is_left_out(site):
    site.add(lots(), id="lot").set("features:\n- {join: tools, by: tool}")
    site.drop("old.csv", "tool,age\nA,1\n", "tools")
    site.run("validate")
    site.drop("new.csv", "tool,age,heat\nA,2,70\n", "tools")
    site.take("day2.csv", later().assign(age=9))

    for source in (*site.table.sides(), site.table):
        assert "a feature has that name" in take_up_columns(source, source != site.table, None)[1]

    assert site.run("features")["rows"] == 440
    assert site.training()["age"].max() == 2


@pytest.mark.slow
def test_secom_day_by_day_with_its_dead_sensors_left_out_loses_no_row(site):
    rows = public_table("secom").sort_values("time", kind="stable")
    days = [day.dropna(axis=1, how="all") for _, day in rows.groupby(rows["time"].dt.date)]
    site.add(days[0], label="label", time="time")

    for number, day in enumerate(days[1:], 1):
        site.drop(f"day{number}.csv", day)
        if number < 5 or number % 10 == 0:
            site.run("score" if number % 20 == 0 else "features")

    status = site.run("monitor")
    assert (status["rows"], status["events"], status["quarantined"]) == (1567, 104, [])
    assert kinds(status).count("columns") <= 1
    assert len(pd.read_parquet(site.table.training)) == 1567
