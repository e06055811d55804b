"""Scores that append, their reasons, and `rarecast why`."""

import json

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from support import later, lots, scores, timed, with_new_cause

from rarecast.errors import DataError, SettingsError
from rarecast.stages.batch_scoring import rescore
from rarecast.stages.dispatch import run_stage
from rarecast.stages.file_scoring import score_file
from rarecast.stages.tracing import trace
from rarecast.store.scores import ScoreLog
from rarecast.tables import streaming


def entries(site):
    return ScoreLog.load(site.table.score_log).files


def test_a_row_s_scores_append_and_each_can_be_explained_after_all_has_changed(trained):
    site, today = trained, later(20).drop(columns="failed").assign(heat=-1.0)
    today.loc[0, "heat"] = 2.5
    site.drop("today.csv", today)
    site.run()
    site.drop("fix.csv", today[:1].assign(heat=-2.0, flow=70.0))
    site.drop("later.csv", with_new_cause(lots(600, seed=1, first=2000)))
    assert site.run()["champion"]["version"] == 2
    assert rescore(site.table, None) == 20
    (site.table.data / "today.csv").unlink()
    site.run()

    first, corrected, again = json.loads(site.shell("rarecast", "why", "lots", "01000", "--json"))

    assert (first["file"], first["row"], first["model"]["version"], first["flag"]) == (
        "today.csv",
        1,
        1,
        1,
    )
    assert first["features"] == today.drop(columns="lot").iloc[0].to_dict()
    assert first["reasons"][0].startswith("heat is high: 2.5")
    assert "beats chance" in first["model"]["decision"]["reason"]
    assert (corrected["model"]["version"], corrected["features"]["heat"]) == (2, -2)
    assert corrected["reasons"][0].startswith("flow is high")
    assert (again["probability"], bool(again["rescored_by"])) == (
        pytest.approx(corrected["probability"]),
        True,
    )
    # The rows that version 2 learned from were scored by the one that had not seen them.
    assert {entry.file: entry.model_version for entry in entries(site)}["later.csv"] == 1
    assert trace(site.table, ["01019"])[0]["features"]["heat"] == -1
    with pytest.raises(SettingsError, match="no such row"):
        trace(site.table, ["1000"])


def test_a_row_of_the_first_load_is_shown_with_its_held_out_score(trained):
    (found,) = trace(trained.table, ["00007"])

    held_out = pd.read_parquet(trained.table.model(1) / "held_out.parquet")
    assert found["scored_at"] is None
    assert found["probability"] == pytest.approx(held_out["risk"][7], rel=1e-4)


def test_rows_with_no_id_are_found_again_by_file_row_and_kept_columns(site):
    site.add(lots()).set("keep: [lot]")
    today = later(30).drop(columns="failed").assign(lot=lambda rows: "=" + rows["lot"])
    site.drop("today.csv", today)
    site.run()

    ranked = pd.read_csv(site.table.reports / entries(site)[0].ranked, keep_default_na=False)

    assert ranked["lot"].tolist() == ("'" + today["lot"])[ranked["row"] - 1].tolist()
    assert set(ranked["file"]) == {"today.csv"}
    assert ranked["reason_1"][:3].tolist() == ["heat"] * 3
    (last,) = trace(site.table, [f"today.csv:{ranked['row'].iloc[-1]}"])
    assert last["probability"] == pytest.approx(ranked["probability"].iloc[-1])
    (learned,) = trace(site.table, ["first.csv:8"])
    held_out = pd.read_parquet(site.table.model(1) / "held_out.parquet")
    assert learned["probability"] == pytest.approx(held_out["risk"][7], rel=1e-4)
    (site.table.data / "today.csv").unlink()
    site.run("features")
    assert trace(site.table, [f"today.csv:{ranked['row'].iloc[-1]}"]) == [last]


def test_a_file_scores_the_same_in_pieces_and_with_its_columns_swapped(trained, monkeypatch):
    rows = later(3000).astype({"flow": object})
    whole = scores(trained, rows, explain=True, keep=["TOOL"])
    monkeypatch.setattr(streaming, "PIECE_BYTES", 20_000)

    in_pieces = scores(trained, rows.assign(extra=1).iloc[:, ::-1], explain=True, keep=["tool"])

    assert_frame_equal(in_pieces, whole)
    assert whole["reason_1"].notna().tolist() == (whole["flag"] == 1).tolist()
    assert (whole["reason_1"].dropna() == "heat").mean() > 0.95
    rows.loc[2800:, "flow"] = "ERR"
    rows.to_csv(source := trained.root / "rows.csv", index=False)
    with pytest.raises(DataError, match=r"200 of its 3,000 cells \(rows 2801,"):
        score_file(trained.table, source, trained.root / "new.csv")
    assert not (trained.root / "new.csv").exists()


def test_no_model_scores_a_row_that_it_learned_when_that_is_corrected_or_rescored(trained):
    site, held_out = trained, pd.read_parquet(trained.table.model(1) / "held_out.parquet")
    assert rescore(site.table, "first.csv") == 600
    site.drop("fix.csv", lots(600)[7:8].assign(flow=lambda rows: rows["flow"] + 0.001))
    site.run("monitor")
    run_stage("score", site.table)

    again, corrected = trace(site.table, ["00007"])

    assert (again["held_out"], corrected["held_out"]) == (True, True)
    assert again["probability"] == pytest.approx(held_out["risk"][7], rel=1e-4)
    assert corrected["probability"] == pytest.approx(held_out["risk"][7], rel=1e-2)
    assert "fold" not in pd.read_csv(site.table.reports / entries(site)[0].ranked)


def test_rescore_passes_over_a_file_that_lacks_the_champion_s_column(trained):
    trained.edit("drop: []", "drop: [heat]")
    trained.take("narrow.csv", later().drop(columns=["failed", "heat"]))

    assert rescore(trained.table, None) == 0


def test_a_ranked_list_has_local_times_whole_numbers_and_no_heading_twice(site):
    def dated(rows):
        return timed(rows).assign(flag="mine")

    site.add(dated(lots()), id=["lot", "made"], time="none", drop=["flag"])
    site.set("timezone: Asia/Tokyo\nkeep: [flag, grade]").drop(
        "today.csv", today := dated(later(5)).drop(columns="failed")
    )
    site.run()

    ranked = pd.read_csv(site.table.reports / entries(site)[0].ranked, dtype=str).sort_values("row")

    for name, theirs in {"made": "made", "grade": "grade", "flag (kept)": "flag"}.items():
        assert ranked[name].tolist() == today[theirs].astype(str).tolist()
    assert trace(site.table, ranked[["lot", "made"]].iloc[0].tolist())[0]["row"] == 1
    assert list(scores(site, today))[-2:] == ["flag (kept)", "grade"]
