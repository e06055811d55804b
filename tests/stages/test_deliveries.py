"""Re-exports, snapshots, corrections and the inbox."""

import os
import time

import numpy as np
import pandas as pd
import pytest
from support import kinds, later, lots, reasons, timed

from rarecast.stages.adding import add_table
from rarecast.stages.inbox import SECONDS_TO_FINISH, empty_inbox
from rarecast.stages.vetting import accept_file
from rarecast.store.alerts import Monitoring
from rarecast.store.scores import ScoreLog
from rarecast.validation.drafting import Wishes
from rarecast.workspace.paths import Table


def prepared(rows, has_id):
    return rows if has_id else rows.drop(columns="lot")


@pytest.mark.parametrize("has_id", [True, False])
def test_a_re_export_is_held_until_it_is_called_a_snapshot(site, has_id):
    first = prepared(lots(), has_id)
    month = pd.concat([first[10:], prepared(later(60), has_id)]).sample(frac=1, random_state=0)
    site.add(first, id="lot" if has_id else None).run("monitor")

    status = site.take("february.csv", month)
    assert status["rows"] == 400
    assert "390 of its 450 rows are stored already" in reasons(status)["february.csv"]
    assert "delivery: snapshot" in status["alerts"][0]["message"]

    status = site.set("delivery: snapshot").run("monitor")
    assert (status["rows"], status["corrections"], status["alerts"]) == (450, 0, [])
    assert sorted(site.training()["flow"]) == sorted(month["flow"])
    assert [batch.rows for batch in Monitoring.load(site.table.monitoring).batches] == [60]

    assert "Export the whole table" in reasons(site.take("part.csv", month[:100]))["part.csv"]


@pytest.mark.parametrize("has_id", [True, False])
def test_only_a_snapshot_s_new_rows_are_scored_and_its_blanks_erase_nothing(site, has_id):
    first, waiting = prepared(lots(), has_id), prepared(later(20), has_id).assign(failed=None)
    site.add(pd.concat([first, waiting]), id="lot" if has_id else None).set(
        "delivery: snapshot"
    ).run()

    site.drop(
        "next.csv",
        pd.concat([first, waiting, prepared(later(5, 2000), has_id)]).assign(failed=None),
    )
    status = site.run()

    assert (status["rows"], status["labelled"]) == (425, 400)
    assert [file.rows for file in ScoreLog.load(site.table.score_log).files] == [20, 5]


@pytest.mark.parametrize("way", ["accept", "overlap"])
def test_overlapping_files_never_double_the_table(site, way):
    first = lots().drop(columns="lot")
    site.add(first).set("delivery: overlap" * (way == "overlap"))
    site.take("week.csv", pd.concat([first[300:], later(10).drop(columns="lot")]))
    if way == "accept":
        assert accept_file(site.table, "week.csv", "").new_rows == 10

    assert site.status()["rows"] == 410


@pytest.mark.parametrize("delivery", ["append", "overlap"])
@pytest.mark.parametrize(
    "disguise",
    [lambda rows: rows.drop(columns="flow"), lambda rows: rows.assign(exported="2024-02-29")],
    ids=["dead column", "date stamp"],
)
def test_a_re_export_with_no_id_is_known_although_one_column_differs(site, delivery, disguise):
    first, new = (
        rows.drop(columns="lot").assign(exported="2024-01-31") for rows in (lots(), later())
    )
    site.add(first).set(f"delivery: {delivery}")

    status = site.take("whole.csv", disguise(pd.concat([first, new])))
    assert "400 of its 440 rows are stored already" in reasons(status)["whole.csv"]

    assert site.take("new.csv", disguise(new))["rows"] == 440


def test_a_smaller_overlap_with_no_id_counts_once(site):
    first = lots().drop(columns="lot")

    status = site.add(first).take("day.csv", pd.concat([first[-9:], later().drop(columns="lot")]))

    assert status["rows"] == 440
    assert status["notes"][0]["note"] == "Stored already, so counted once: 9 rows."


def test_rows_with_no_id_that_come_back_labelled_are_the_same_rows(site):
    today = later().drop(columns="lot")
    site.add(lots().drop(columns="lot")).take("today.csv", today.drop(columns="failed"))

    status = site.take("labelled.csv", today)

    assert (status["rows"], status["labelled"], status["alerts"]) == (440, 440, [])


def test_coarse_rows_repeat_by_chance_and_are_new_all_the_same(site):
    def coarse(count, seed):
        return lots(count, seed)[["grade", "tool", "failed"]]

    site.add(coarse(400, 0))

    assert site.take("new.csv", coarse(100, 1))["rows"] == 500
    whole = pd.concat([coarse(400, 0), coarse(100, 1), coarse(50, 2)])
    assert list(reasons(site.take("whole.csv", whole))) == ["whole.csv"]


@pytest.mark.parametrize("change", [{"made": pd.Timestamp("2024-06-01")}, {"tool": "Z"}])
def test_a_known_id_with_another_time_or_entity_is_held(site, change):
    site.add(timed(lots()), id="lot", entity="tool")

    status = site.take(
        "day2.csv", timed(lots(3, seed=1)).assign(tool=lots()["tool"][:3]).assign(**change)
    )

    assert (
        f"(rows 1, 2, 3) a stored id has another {next(iter(change))!r}"
        in reasons(status)["day2.csv"]
    )


@pytest.mark.parametrize("columns", [["lot", "failed"], list(lots())], ids=["labels", "rows"])
def test_ids_that_lost_their_zeros_are_held(site, columns):
    status = site.add(lots(), id="lot").take("excel.csv", lots()[columns].astype({"lot": int}))

    assert "400 ids are stored ones without their leading zeros" in reasons(status)["excel.csv"]


def test_corrections_are_counted_and_keep_the_columns_that_they_lack(site):
    first = lots(40).assign(failed=[0, 0, 0, 1] * 10)
    site.add(first, id="lot").take("labels.csv", "lot,failed\n00000,1\n00003,1\n")

    status = site.take("fix.csv", first[:2].assign(heat=9.5).drop(columns="flow"))

    table = site.training()
    assert status["corrections"] == 3
    assert table["failed"][:2].tolist() == [1, 0]
    assert table["heat"][:2].tolist() == [9.5, 9.5]
    assert table["flow"].equals(first["flow"])


def test_an_id_may_span_columns(site):
    rows = timed(lots(), hours=24).assign(lot=np.arange(400) % 50)
    site.add(rows, id=["lot,made"], entity="lot", time="made").run()
    assert site.table.settings.read_text().count("id: [lot, made]") == 1

    site.drop("labels.csv", "made,lot,failed\n2024-01-02,1,1\n2024-01-02,2,1\n")
    site.drop("new.csv", rows[:2].assign(made="2025-06-01").drop(columns="failed"))
    status = site.run()

    assert (status["rows"], status["waiting_labels"], site.training()["failed"][1]) == (402, 1, 1)
    (scored,) = ScoreLog.load(site.table.score_log).files
    assert list(pd.read_csv(site.table.reports / scored.ranked))[:3] == ["lot", "made", "row"]


def test_times_without_an_offset_after_times_with_one_wait_for_a_zone(site):
    zoned = timed(lots()).assign(made=lambda rows: rows["made"].dt.tz_localize("UTC"))
    site.add(zoned, id="lot")

    assert "Set timezone" in reasons(site.take("bare.csv", timed(later())))["bare.csv"]
    assert kinds(site.set("timezone: America/New_York").run("monitor")) == []


def written(path, text, seconds_ago=60):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, (time.time() - seconds_ago,) * 2)
    return path


def test_the_inbox_never_overwrites(site):
    written(site.add(lots()).table.inbox / "first.csv", later().to_csv(index=False))
    written(site.table.inbox / "next.csv.part", "lot,he")

    empty_inbox(site.table)

    assert sorted(path.name for path in site.table.data.iterdir()) == ["first-2.csv", "first.csv"]
    assert [path.name for path in site.table.inbox.iterdir()] == ["next.csv.part"]
    assert len(pd.read_csv(site.table.data / "first.csv")) == 400


def test_a_half_written_file_waits_in_the_inbox_but_not_for_ever(site):
    inbox, text = site.add(lots()).table.inbox, later().to_csv(index=False)
    written(inbox / "cut.csv", text[:-12])
    written(inbox / "empty.csv", "")
    written(inbox / "abandoned.csv", text[:-13], SECONDS_TO_FINISH + 1)

    with written(inbox / "open.csv", text).open("a"):
        empty_inbox(site.table)
    assert sorted(path.name for path in inbox.iterdir()) == ["cut.csv", "empty.csv", "open.csv"]

    empty_inbox(site.table)
    assert sorted(path.name for path in inbox.iterdir()) == ["cut.csv", "empty.csv"]


def test_labels_beside_a_file_stay_with_that_file(site, tmp_path):
    def pair(folder, rows, *names):
        written(folder / names[0], rows.drop(columns=["lot", "failed"]).to_csv(index=False))
        written(folder / names[1], rows[["failed"]].to_csv(index=False))
        return rows

    sent = [pair(tmp_path, lots(), "x.csv", "y.csv")]
    site.table = Table(site.workspace, "lots")
    add_table(site.table, tmp_path / "x.csv", Wishes("failed", labels=str(tmp_path / "y.csv")))
    # An old name, names with dots, and labels that are the same bytes as another day's.
    for day, (stem, events) in enumerate([("x", 1), ("d.1", 2), ("d.2", 3), ("x", 0), ("x", 0)]):
        rows = later(10, 1000 * (day + 1)).assign(failed=(np.arange(10) < events).astype(int))
        sent.append(pair(site.table.inbox, rows, f"{stem}.csv", f"{stem}_labels.txt"))
        empty_inbox(site.table)
    pair(site.table.inbox, later(0), "x.csv", "x_labels.txt")
    written(site.table.inbox / "x_labels.txt", "")
    empty_inbox(site.table)

    assert site.run("features")["quarantined"] == []
    stored, expected = (
        rows.sort_values(["heat", "flow"])["failed"].tolist()
        for rows in (site.training(), pd.concat(sent))
    )
    assert stored == expected
    assert len(list(site.table.inbox.iterdir())) == 2
