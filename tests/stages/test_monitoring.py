"""Alerts on inputs, scores, performance and silence, and what they set in motion."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from support import kinds, later, lots, noise, timed

from rarecast.errors import SettingsError
from rarecast.registry.history import History
from rarecast.stages import health, silence
from rarecast.stages.acknowledging import acknowledge
from rarecast.stages.dispatch import run_stage
from rarecast.stages.requesting import request_retraining
from rarecast.store.alerts import Monitoring
from rarecast.store.manifest import Contents
from rarecast.workspace.ledger import Ledger

NOW = datetime(2027, 1, 4, tzinfo=UTC)
HOURS = timedelta(hours=1)


def unlabelled(number, count=100):
    return later(count, 1000 * number).drop(columns="failed")


def watch(site, name=None, rows=None):
    if name:
        site.drop(name, rows)
    for stage in ("validate", "tally", "monitor", "score"):
        run_stage(stage, site.table)
    return site.status()


def travel(monkeypatch, hours):
    class Later(datetime):
        @classmethod
        def now(cls, zone=None):
            return datetime.now(zone) + hours * HOURS

    for module in (health, silence):
        monkeypatch.setattr(module, "datetime", Later)


def test_an_alert_says_what_changed_since_when_and_what_it_did_to_the_scores(trained):
    shifted = unlabelled(1, 200).eval("heat = heat + 2").eval("flow = flow + 15")

    status = watch(trained, "wed.csv", shifted)

    (alert,) = status["alerts"]
    assert alert["columns"] == ["heat", "flow"]
    for words in ("since 'wed.csv' came at", "'heat' is higher", "relies on 'heat'.", "flags"):
        assert words in alert["message"]
    assert status["monitoring"]["scores"]["drifted"]
    assert status["monitoring"]["estimated"]["events"] > 80
    assert status["monitoring"]["measured"] is None

    (page := trained.root / alert["report"]).unlink()
    assert watch(trained)["alerts"] == [alert]
    assert "the rows that version 1 learned from" in page.read_text()


def test_an_open_incident_takes_in_more_columns_and_an_acknowledged_one_does_not(trained):
    moved = [unlabelled(number).eval("flow = flow + 10") for number in (1, 2, 3)]
    watch(trained, "1.csv", moved[0])
    (alert,) = watch(trained, "2.csv", moved[1].assign(tool="Z"))["alerts"]
    assert sorted(alert["columns"]) == ["flow", "tool"]

    acknowledge(trained.workspace, alert["id"], by="shift lead")
    (second,) = watch(trained, "3.csv", moved[2].assign(tool="Z", grade=None))["alerts"]

    assert second["columns"] == ["grade"]
    assert "by shift lead" in trained.table.report.read_text()


def test_a_slight_lasting_shift_shows_once_small_batches_add_up(site):
    site.add(lots(2000), id="lot").run("monitor")
    for number in range(3, 9):
        site.drop(f"{number}.csv", unlabelled(number, 32).eval("flow = flow + 2.6"))
    (alert,) = site.run("monitor")["alerts"]

    assert alert["columns"] == ["flow"]
    assert alert["files"][0] == "3.csv"
    assert not Monitoring.load(site.table.monitoring).batches[0].columns


def test_a_file_of_corrections_is_no_part_of_the_next_batch(trained):
    watch(trained, "fixes.csv", lots(600)[:5].drop(columns="flow").eval("heat = heat + 0.1"))

    alert = watch(trained, "wed.csv", unlabelled(1).eval("flow = flow + 10"))["alerts"][-1]

    assert (alert["kind"], alert["files"]) == ("drift", ["wed.csv"])


@pytest.mark.parametrize(("rows", "shift"), [(32, 2.2), (400, 1.7)])
def test_a_shift_at_the_edge_of_what_shows_is_one_incident_until_it_ends(site, rows, shift):
    site.add(lots(2000), id="lot").run("monitor")
    for number in range(10, 40):
        site.drop(f"{number}.csv", unlabelled(number, rows).eval(f"flow = flow + {shift}"))
    site.run("monitor")
    assert [alert.state for alert in Monitoring.load(site.table.monitoring).alerts] == ["open"]

    for number in range(40, 54):
        site.drop(f"{number}.csv", unlabelled(number, rows))
    assert site.run("monitor")["alerts"] == []


def test_a_sensor_that_sticks_is_news_even_if_its_shift_was_acknowledged(trained):
    watch(trained, "1.csv", unlabelled(1).eval("flow = flow + 10"))
    acknowledge(trained.workspace, "lots-1")

    (alert,) = watch(trained, "2.csv", unlabelled(2).assign(flow=55.0))["alerts"]
    assert "'flow' holds one value" in alert["message"]

    acknowledge(trained.workspace, alert["id"])
    assert watch(trained, "3.csv", unlabelled(3).assign(flow=55.0))["alerts"] == []


def test_drift_leaves_with_its_file_and_comes_back_with_it(trained):
    shifted = unlabelled(1).eval("flow = flow + 10")
    watch(trained, "1.csv", shifted)

    (trained.table.data / "1.csv").unlink()
    assert kinds(watch(trained)) == ["removed"]
    assert kinds(watch(trained, "1.csv", shifted)) == ["drift"]


def test_a_side_table_in_other_units_is_drift(site):
    rng = np.random.default_rng(0)
    wafers = pd.DataFrame({"lot": later(2000, 0)["lot"], "depth": rng.normal(9, 1, 2000).round(2)})
    site.add(lots(), id="lot").set("features: [{join: wafers, by: lot}]")
    site.drop("1.csv", wafers[:400], "wafers")
    site.run("monitor")
    site.drop("2.csv", wafers[1000:].eval("depth = depth * 2.54"), "wafers")

    alerts = site.take("day2.csv", unlabelled(1))["alerts"]

    assert [alert["columns"] for alert in alerts if alert["kind"] == "drift"] == [["depth"]]


@pytest.mark.slow
def test_scores_that_move_with_no_column_to_blame_raise_their_own_alert(site):
    def sensors(count, seed):
        return noise(count, 0, seed, columns=16)[0]

    first = sensors(1500, 0)
    site.add(first.assign(failed=(first.sum(axis=1) > 5).astype(int))).run()

    # Each moves too little to matter, but all of them the same way.
    status = watch(site, "1.csv", sensors(1000, 1) + 0.2)
    assert kinds(status) == ["score_drift"]
    assert "It dates from '1.csv'" in status["alerts"][0]["message"]

    assert kinds(watch(site, "2.csv", sensors(1000, 2))) == []


def test_scores_raise_no_alert_of_their_own_before_or_after_the_drift_behind_them(trained):
    trained.drop("1.csv", unlabelled(1, 200).eval("heat = heat + 2"))
    # A night may score a file that a watch has taken in and not yet tested.
    for stage in ("validate", "score"):
        run_stage(stage, trained.table)
    assert kinds(watch(trained)) == ["drift"]

    # These are too few to fill the scores' window.
    for number in (2, 3, 4):
        trained.drop(f"{number}.csv", unlabelled(number, 30))
    assert kinds(watch(trained)) == []


def test_late_labels_measure_the_champion_and_corrections_are_no_sample(trained):
    rows = later(500)
    watch(trained, "1.csv", rows.drop(columns="failed"))
    status = watch(trained, "labels.csv", rows[["lot", "failed"]])
    seen = status["monitoring"]
    assert (seen["measured"]["events"], seen["measured"]["worse"]) == (rows["failed"].sum(), False)
    assert seen["estimated"]["auprc"] == pytest.approx(seen["measured"]["auprc"], abs=0.15)

    hottest = rows.nlargest(60, "heat").drop(columns="failed").eval("flow = flow + 0.5")
    assert watch(trained, "fixes.csv", hottest)["monitoring"]["scores"] == seen["scores"]

    new_cause = later(500, 2000).assign(failed=lambda lot: (lot["flow"] > 55).astype(int))
    (alert,) = watch(trained, "2.csv", new_cause)["alerts"]
    assert alert["kind"] == "performance"
    assert "Version 1 has got worse" in alert["message"]
    assert History.load(trained.table.history).champion == 1


def test_labels_for_the_flagged_rows_alone_measure_nothing(trained):
    rows = later(500)
    watch(trained, "1.csv", rows.drop(columns="failed"))

    status = watch(trained, "labels.csv", rows.nlargest(80, "heat")[["lot", "failed"]])

    assert status["monitoring"]["measured"] is None


def days(*numbers):
    return [NOW + 24 * number * HOURS for number in numbers]


WEEKDAYS = [day for day in range(28) if day % 7 < 5]


@pytest.mark.parametrize(
    ("times", "hours"),
    [
        (days(0, 1, 2, 3), None),
        (days(0, 0.01, 0.02, 0.03, 0.04, 0.05), None),
        (days(*WEEKDAYS[:5]), None),
        (days(*range(8)), 36),
        (days(*WEEKDAYS), 108),
        (days(*range(10), *range(20, 30)), 36),
        (days(*(hour / 24 for hour in range(200))), 3),
        (days(0, 30, 60, 90, 120, 150), 1080),
    ],
)
def test_a_feed_is_allowed_its_usual_pauses(times, hours):
    assert silence.allowed_silence(times) == (hours and hours * HOURS)


def test_a_silent_feed_is_one_alert_until_a_file_comes(site, monkeypatch):
    site.add(lots(), id="lot").set("silence: 2h").run("monitor")
    travel(monkeypatch, 3)
    assert any("No new file of rows" in trouble for trouble in health.troubles(site.table))

    site.run("monitor")
    (alert,) = site.run("monitor")["alerts"]
    assert (alert["kind"], "due within 2 hours" in alert["message"]) == ("silence", True)

    monkeypatch.undo()
    assert site.take("1.csv", unlabelled(1))["alerts"] == []


def test_the_check_fails_when_a_run_is_overdue_or_an_alert_is_open(trained, monkeypatch):
    assert trained.shell("rarecast", "status", "--check") == "lots: ok\n"
    travel(monkeypatch, 3)
    assert health.troubles(trained.table) == []

    health.record_run(trained.table, "watch", "0 * * * *")
    assert ["watch run is overdue" in text for text in health.troubles(trained.table)] == [True]
    trained.set("watch: off")
    assert health.troubles(trained.table) == []
    travel(monkeypatch, 31)
    assert ["nightly run is overdue" in text for text in health.troubles(trained.table)] == [True]

    trained.take("bad.csv", "lot\n")
    printed = trained.shell("rarecast", "status", "--check", "--json", succeeds=False)
    assert json.loads(printed) == {"lots": ["Alert lots-1 (quarantine) is open."]}


def test_drift_asks_for_retraining_once_a_cooldown_and_again_on_a_retry(trained):
    def asks(run, hours):
        return bool(request_retraining(trained.table, run, NOW + hours * HOURS, 6 * HOURS))

    watch(trained, "1.csv", unlabelled(1))
    assert not asks("quiet", 0)
    watch(trained, "2.csv", unlabelled(2).eval("flow = flow + 10"))

    assert [asks("a", 1), asks("a", 1), asks("b", 2), asks("c", 7)] == [True, True, False, True]
    trained.run()
    assert not asks("after the night", 20)
    assert History.load(trained.table.history).champion == 1

    watch(trained, "labels.csv", later(100, 2000)[["lot", "failed"]])
    assert asks("with their labels", 21)


def test_files_that_come_during_training_are_not_taken_as_learned(trained):
    trained.drop("1.csv", later(200))
    trained.run("train")

    assert watch(trained, "2.csv", later(100, 2000))["rows"] == 900
    run_stage("promote", trained.table)

    hashes = {a.file: a.hash for a in Ledger.load(trained.table.ledger).arrivals}
    learned = History.load(trained.table.history).decisions[-1].files
    assert learned == Contents.load(trained.table.contents).hashes
    assert (hashes["1.csv"] in learned, hashes["2.csv"] in learned) == (True, False)


def test_a_report_is_drawn_on_request_and_raises_nothing(trained):
    watch(trained, "1.csv", unlabelled(1))

    printed = trained.shell("rarecast", "drift", "lots", "-o", "page.html")

    assert "0 of 4 columns drifted in '1.csv'" in printed
    assert "version 1 learned from" in (trained.root / "page.html").read_text()
    assert trained.status()["alerts"] == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("schedule: nightly", "is no schedule"),
        ('watch: "0 0 31 2 *"', "is no schedule"),
        ("cooldown: 6", "needs a unit"),
        ("time_limit: 9999999999d", "too long"),
        ("cooldown: 2024-02-30", "not valid YAML"),
        ("schedule_timezone: Europe/Berlim", "Europe/Berlin"),
    ],
)
def test_a_mistake_in_the_routine_is_named(site, line, message):
    with pytest.raises(SettingsError, match=message):
        site.add(lots()).set(line).run("validate")


def test_a_change_of_routine_retrains_nothing(trained):
    recipe = trained.table.recipe.read_text()

    trained.set('schedule: "30 4 * * 1"\nwatch: false\nnotify: plant_chat').run("features")

    assert trained.table.recipe.read_text() == recipe


def test_a_bad_day_like_earlier_ones_is_no_inverted_file(site):
    def spell(rows, share):
        return rows.assign(failed=(np.arange(len(rows)) % 10 < 10 * share).astype(int))

    days = [spell(later(50, 50 * day), 0.8 if day % 5 == 0 else 0.1) for day in range(11)]
    site.add(timed(pd.concat(days[:10])), id="lot", time="made").run("monitor")

    assert site.take("bad-day.csv", timed(days[10]))["quarantined"] == []
