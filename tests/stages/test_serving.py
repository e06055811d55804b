"""monitor and score: alerts, ranked lists and pages."""

import re
import shutil

import pandas as pd
import pytest
from support import lots

from rarecast.errors import DataError, SettingsError
from rarecast.stages.acknowledging import acknowledge
from rarecast.stages.file_scoring import score_file
from rarecast.store.scores import ScoreLog


def batch(number, count=100, shift=0):
    rows = lots(count, seed=number, first=1000 * number).drop(columns="failed")
    return rows.assign(flow=rows["flow"] + shift)


def test_one_incident_is_one_alert_until_it_resolves(site):
    site.add(lots(), id="lot").drop("1.csv", batch(1))
    assert site.run()["alerts"] == []

    site.drop("2.csv", batch(2, shift=10).assign(heat=None))
    site.drop("3.csv", batch(3, shift=10))
    (alert,) = site.run()["alerts"]

    assert (alert["kind"], alert["columns"]) == ("drift", ["heat", "flow"])
    assert alert["files"] == ["2.csv", "3.csv"]
    assert "found in 2 of 4 columns" in (site.root / alert["report"]).read_text()
    assert alert["message"].split("'")[0] in site.table.report.read_text()

    for number in (4, 5, 6):
        site.drop(f"{number}.csv", batch(number))
    assert site.run()["alerts"] == []


def test_small_batches_pool_and_an_acknowledged_incident_stays_quiet(site):
    site.add(lots()).drop("1.csv", batch(1, 20, shift=15))
    assert site.run("monitor")["alerts"] == []
    site.drop("2.csv", batch(2, 20, shift=15))
    (alert,) = site.run("monitor")["alerts"]

    acknowledge(site.workspace, alert["id"])
    site.drop("3.csv", batch(3, shift=15))

    assert site.run("monitor")["alerts"] == []
    with pytest.raises(SettingsError, match="no open alert"):
        acknowledge(site.workspace, alert["id"])


def test_unlabelled_rows_are_scored_once_and_ranked(site):
    site.add(lots(), id="lot").drop("today.csv", batch(1))
    site.run()
    (first,) = ScoreLog.load(site.table.score_log).files

    shutil.rmtree(site.root / "reports")
    site.drop("tomorrow.csv", batch(2))
    site.run()

    assert ScoreLog.load(site.table.score_log).files[:-1] == [first]
    ranked = pd.read_csv(site.table.reports / first.ranked, dtype={"lot": str})
    assert sorted(ranked["lot"]) == batch(1)["lot"].tolist()
    assert ranked["probability"].is_monotonic_decreasing
    assert ranked["flag"].tolist() == (ranked["probability"] >= first.threshold).tolist()
    assert batch(1).set_index("lot")["heat"][ranked["lot"][:5]].min() > 1


def test_a_score_file_keeps_order_and_ids_and_runs_no_formula(trained, caplog):
    site = trained
    rows = batch(1, 5).assign(
        lot=["007", "07", "7", "=1+1", "-5"], heat=[3, -3, 3, -3, 3], tool="C"
    )
    rows.to_csv(source := site.root / "rows.csv", index=False, sep=";", decimal=",")

    with caplog.at_level("INFO"):
        score_file(site.table, source, out := site.root / "out.csv")

    scores = pd.read_csv(out, dtype={"lot": str})
    assert list(scores) == ["lot", "probability", "flag", "model_version"]
    assert scores["lot"].tolist() == ["007", "07", "7", "'=1+1", "-5"]
    assert scores["flag"].tolist() == [1, 0, 1, 0, 1]
    assert "tool: 5" in caplog.text
    with pytest.raises(SettingsError, match="overwrite"):
        score_file(site.table, source, source)
    rows.drop(columns="heat").to_csv(source, index=False)
    with pytest.raises(DataError, match="'heat'"):
        score_file(site.table, source, out)


def test_pages_work_offline_and_keep_users_text_as_text(site):
    tag = "</script><img src=x>"
    site.add(lots().rename(columns={"flow": tag}), augmentation="auto")
    site.drop("<b>.csv", batch(1, shift=10).rename(columns={"flow": tag}).assign(tool=tag))

    (alert,) = site.run()["alerts"]

    page = site.table.report.read_text()
    for wanted in ("Precision-recall curve", "Confusion matrix", "adasyn", "&lt;b&gt;.csv"):
        assert wanted in page
    assert not re.search("https?://", page)
    assert tag not in page
    assert tag not in (site.root / alert["report"]).read_text()


def test_a_file_without_the_champion_s_column_waits_and_new_levels_are_counted(site, caplog):
    site.add(lots(), id="lot").run()
    site.edit("drop: []", "drop: [heat]")
    site.drop("narrow.csv", batch(1).drop(columns="heat"))
    site.drop("whole.csv", batch(2).assign(tool="C"))

    with caplog.at_level("INFO"):
        assert site.run()["champion"]["version"] == 1

    assert [file.file for file in ScoreLog.load(site.table.score_log).files] == ["whole.csv"]
    assert "narrow.csv is not scored: version 1 needs 'heat'" in caplog.text
    assert "tool: 100" in caplog.text


def test_an_empty_row_shifts_no_other_row_s_number(site):
    site.add(lots()).run()
    batch(1, 3).reindex([0, -1, 1, 2]).to_csv(source := site.root / "rows.csv", index=False)

    score_file(site.table, source, site.root / "out.csv")

    assert pd.read_csv(site.root / "out.csv")["row"].tolist() == [1, 3, 4]


def test_an_output_replaces_neither_received_rows_nor_a_folder(site):
    first = site.add(lots()).table.data / "first.csv"
    before = first.read_bytes()

    for command in (["features", "lots"], ["score", "lots", "rows.csv"]):
        for out, cause in ((first, "table's own rows"), ("pipelines", "not a plain file")):
            assert cause in site.shell("rarecast", *command, "-o", out, succeeds=False)

    assert first.read_bytes() == before
