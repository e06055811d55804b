"""A SQL source, on SQLite. PostgreSQL and S3 are in tests/cluster."""

import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
import sqlalchemy
from hypothesis import given
from hypothesis import strategies as st
from support import kinds, later, lots

from rarecast.errors import SettingsError
from rarecast.pulling import objects
from rarecast.pulling.progress import Progress
from rarecast.pulling.queries import _hash, _new_rows
from rarecast.pulling.watermarks import window_start
from rarecast.stages import forgetting, running
from rarecast.stages.inbox import empty_inbox
from rarecast.stages.pull import pull
from rarecast.workspace.origins import Origin
from rarecast.workspace.paths import data_files


@pytest.fixture
def feed(site, tmp_path, monkeypatch):
    monkeypatch.setenv("RARECAST_CONN_PLANT_DB", f"sqlite:///{tmp_path}/plant.db")
    monkeypatch.setattr("rarecast.stages.inbox._SECONDS_TO_SETTLE", 0)
    site.add(lots(), id="lot").set("""
        source:
          sql: SELECT * FROM lots -- all of them
          watermark: at
          start: 2024-01-01
          connection: plant-db
    """)

    def insert(rows, at):
        with closing(sqlite3.connect(tmp_path / "plant.db")) as connection:
            rows.assign(at=at).to_sql("lots", connection, index=False, if_exists="append")

    def night():
        pull(site.table)
        empty_inbox(site.table)
        return site.run("monitor")

    insert(lots(), "2023-12-31 10:00:00")
    return SimpleNamespace(insert=insert, night=night)


def test_new_late_and_changed_rows_are_each_pulled_once(site, feed):
    assert feed.night()["rows"] == 400
    feed.insert(later(40, 1000), "2024-01-02 10:00:00")
    assert feed.night()["rows"] == 440
    feed.insert(later(40, 2000), "2024-01-02 10:00:00")
    feed.insert(later(40, 3000), "2024-01-02 09:30:00")
    feed.insert(later(40, 1000)[:2].assign(heat=0.0), "2024-01-03 00:00:00")

    for _ in range(2):
        status = feed.night()
        assert (status["rows"], status["corrections"], status["alerts"]) == (520, 2, [])
    assert len(data_files(site.table.data)) == 3


def test_a_row_from_the_far_future_hides_none_before_it(site, feed):
    feed.insert(later(40), "2024-01-02 10:00:00")
    feed.night()
    feed.insert(later(40, 2000), "2099-01-01 00:00:00")
    feed.night()
    feed.insert(later(40, 3000), str(pd.Timestamp.now()))

    assert feed.night()["rows"] == 520


def test_the_watermark_moves_only_once_the_rows_are_stored(site, feed, tmp_path):
    feed.insert(later(40).assign(flow="ERR"), "2024-01-02 10:00:00")
    pull(site.table)
    pull(site.table)
    (lost,) = data_files(site.table.inbox)
    lost.unlink()

    assert kinds(feed.night()) == kinds(feed.night()) == ["quarantine"]
    assert Progress.load(site.table.pulled).marks == {}

    with closing(sqlite3.connect(tmp_path / "plant.db")) as connection, connection:
        connection.execute("UPDATE lots SET flow = 50 + heat WHERE flow = 'ERR'")
    next(site.table.data.glob("pulled-*")).unlink()
    status = feed.night()
    assert (status["rows"], status["quarantined"]) == (440, [])


def test_a_source_that_fails_is_one_alert_and_files_still_flow(site, feed, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv("RARECAST_CONN_PLANT_DB")
        site.drop("by-hand.csv", later(40))
        status = feed.night()
        assert "RARECAST_CONN_PLANT_DB" in status["alerts"][0]["message"]
    site.edit("FROM lots", "FROM lost")

    (alert,) = feed.night()["alerts"]

    assert (status["rows"], "no such table: lost" in alert["message"]) == (440, True)
    site.edit("FROM lost", "FROM lots")
    assert feed.night()["alerts"] == []


def test_a_snapshot_that_returns_to_an_earlier_state_counts_again(site, feed):
    site.edit("  watermark: at\n  start: 2024-01-01\n", "")
    site.set("delivery: snapshot")
    counts = [feed.night()["rows"]]
    for old, new in (("FROM lots", "FROM lots LIMIT 380"), ("lots LIMIT 380", "lots")):
        site.edit(old, new)
        counts.append(feed.night()["rows"])

    assert counts == [400, 380, 400]


def test_a_password_is_refused_in_the_file_and_not_repeated(site):
    site.add(lots()).set("source: {sql: SELECT 1, connection: 'postgresql://me:hunter2@db/x'}")

    with pytest.raises(SettingsError, match="does not belong in this file") as refusal:
        site.run("validate")
    assert "hunter2" not in str(refusal.value)


@given(st.lists(st.lists(st.tuples(st.integers(-5, 9), st.integers(0, 1)), max_size=6), max_size=6))
def test_rows_no_later_than_the_lookback_come_exactly_once(commits):
    origin = Origin(sql="SELECT * FROM t", watermark="n", lookback="5", connection="db")
    top, mark, sent, got = 0, {}, [], []
    with sqlalchemy.create_engine("sqlite://").connect() as connection:
        connection.exec_driver_sql("CREATE TABLE t (n, value)")
        for commit in ([(0, 0)], *commits):
            for row in (rows := [(top + step, value) for step, value in commit]):
                connection.exec_driver_sql("INSERT INTO t VALUES (?, ?)", row)
            sent += rows
            top = max(n for n, _ in sent)
            new, reached = _new_rows(connection, origin, mark)
            if new:
                got, mark = got + list(zip(*new.to_pydict().values(), strict=True)), reached

    assert sorted(got) == sorted(sent)


def pulled_in_turn(*commits):
    """The values that a pull after each commit brings."""
    origin, mark, got = Origin(sql="SELECT * FROM t", watermark="at", connection="db"), {}, []
    with sqlalchemy.create_engine("sqlite://").connect() as connection:
        connection.exec_driver_sql("CREATE TABLE t (at)")
        for commit in commits:
            for value in commit:
                connection.exec_driver_sql("INSERT INTO t VALUES (?)", (value,))
            new, reached = _new_rows(connection, origin, mark)
            got.append(new["at"].to_pylist() if new else [])
            mark = reached if new else mark
    return got


@pytest.mark.parametrize(
    "commits",
    [
        [[], [1], []],
        [["2024-01-02 10:00", "2099-01-01 00:00"], ["2024-01-03 10:00"], []],
        [["2099-01-01 00:00"], [str(datetime.now())], []],
    ],
    ids=["no rows yet", "a far-future row in a feed that lags", "only a far-future row"],
)
def test_each_commit_is_pulled_as_it_was_made(commits):
    assert pulled_in_turn(*commits) == commits


def test_the_lookback_holds_for_dates_and_when_the_clocks_change():
    assert window_start(date(2024, 1, 2), None) == date(2024, 1, 1)
    for change in (datetime(2024, 3, 31, 1, 30), datetime(2024, 10, 27, 1, 30)):
        top = change.replace(tzinfo=UTC)
        local = top.astimezone(ZoneInfo("Europe/Berlin"))
        assert top - window_start(local, None) == timedelta(hours=1)
        assert _hash([local, memoryview(b"1")]) == _hash([top, b"1"])


def test_an_alert_quotes_no_cell_and_no_part_of_a_password(site, feed, tmp_path, monkeypatch):
    with closing(sqlite3.connect(tmp_path / "plant.db")) as connection, connection:
        connection.execute("UPDATE lots SET at = '2024-02-01', tool = 'hunter2' || x'ff'")
    addresses = [
        f"sqlite:///{tmp_path}/plant.db",
        "sqlite://me:a@hunter2@/",
        "sqlite://me:hunter2/",
    ]
    causes = ["OperationalError", "%40", "no SQLAlchemy address"]

    for address, cause in zip(addresses, causes, strict=True):
        monkeypatch.setenv("RARECAST_CONN_PLANT_DB", address)
        pull(site.table)
        (alert,) = site.status()["alerts"]
        assert (cause in alert["message"], "hunter2" in alert["message"]) == (True, False)


def test_a_pull_that_crashes_or_hangs_is_an_alert_too(site, feed):
    feed.insert(later(40), "2024-01-02 10:00:00")
    feed.night()
    site.edit("SELECT *", "SELECT lot, grade AS at")
    site.edit("  start: 2024-01-01\n", "")
    pull(site.table)
    assert "raised TypeError" in site.status()["alerts"][0]["message"]

    running._pull(site.table, timedelta(milliseconds=1))

    (alert,) = site.status()["alerts"]
    assert "half of the table's time_limit" in alert["message"]


def test_new_rows_alone_are_not_taken_for_the_whole_table(site, feed):
    site.set("delivery: snapshot")

    with pytest.raises(SettingsError, match="would replace the whole table"):
        running.watch_stages(site.table)


def test_a_row_that_was_forgotten_is_not_pulled_again(site, feed, monkeypatch):
    feed.insert(later(40).assign(flow="ERR"), "2024-01-02 10:00:00")
    monkeypatch.setattr(forgetting, "run_stages", lambda table, stages: feed.night())

    forgetting.forget(site.table, "01000")

    for path in site.table.data.glob("pulled-*.parquet"):
        assert "01000" not in set(pd.read_parquet(path)["lot"])
    assert len(data_files(site.table.data)) == 2


def test_an_aws_secret_may_hold_a_slash(monkeypatch):
    monkeypatch.setattr(objects, "fs", SimpleNamespace(S3FileSystem=dict))

    for secret in ("a/b+c", "a%2Fb%2Bc"):
        login = objects.connect(f"aws://KEY:{secret}@/?region_name=here")
        assert (login["access_key"], login["secret_key"], login["region"]) == (
            "KEY",
            "a/b+c",
            "here",
        )
