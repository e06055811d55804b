"""With the sizes made small, the streamed path must give just what the whole one does."""

import gzip
import shutil
import zipfile
from contextlib import contextmanager

import numpy as np
import pandas as pd
import psutil
import pytest
from pandas.testing import assert_frame_equal
from scipy.special import expit
from support import Site, lots

from rarecast import RareEventClassifier
from rarecast.classifier import training
from rarecast.errors import DataError
from rarecast.models import ensemble, thinning
from rarecast.models.linear import fit_linear
from rarecast.registry.history import HELD_OUT, Card, History
from rarecast.stages.first_file import read_first_file
from rarecast.stages.fitting import fit_file
from rarecast.stages.inbox import empty_inbox
from rarecast.stages.synthesizing import synthesize_file
from rarecast.stages.vetting import check_file
from rarecast.store import partitions
from rarecast.store.alerts import Monitoring
from rarecast.store.manifest import Checked
from rarecast.store.parts import Log
from rarecast.store.scores import ScoreLog
from rarecast.tables import spilling, streaming
from rarecast.tables.schema import Typed
from rarecast.tables.spilling import Spilled, in_memory
from rarecast.validation.cleaning import clean
from rarecast.validation.drafting import Wishes

FEATURES = """
features:
- {join: cards, by: card, time: updated}
- {window: 3d, by: card, column: flow, stats: [count, sum, std, distinct]}
"""


@contextmanager
def small_pieces():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streaming, "PIECE_BYTES", 30_000)
        patch.setattr(spilling, "MOST_CELLS_HELD", 2000)
        patch.setattr("rarecast.tables.chunks._ROWS_IN_A_CHUNK", 170)
        patch.setattr(partitions, "ROWS_AT_ONCE", 1000)
        yield


@pytest.fixture
def one_member(monkeypatch):
    """The members only ever see rows that are in memory."""
    monkeypatch.setattr(ensemble, "portfolio", lambda design: [{"logistic": fit_linear}])


def payments(count=1500, start=0):
    rows, places = lots(count, start), start + np.arange(count)
    return rows.assign(
        lot=[f"{place:05}" for place in places],
        card=[f"c{place * 7 % 201}" for place in places],
        made=pd.Timestamp("2024-01-01") + pd.to_timedelta(places, "h"),
    )


def spoilt(rows, column, places, value):
    return rows.astype({column: object}).assign(
        **{column: lambda own: own[column].mask(own.index.isin(places), value)}
    )


def first_file(path, **wishes):
    first = read_first_file(path, Wishes("failed", id="lot", **wishes))
    return first, (first.settings, first.notes, first.reasons, first.header, first.files)


def as_zip(rows, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README.txt", "Lots")
        archive.writestr("lots.csv", rows.to_csv(index=False))


def as_folder(rows, path):
    path.mkdir()
    rows[:900].to_csv(path / "a.csv", index=False)
    rows[800:1000].drop(columns="flow").to_csv(path / "b.csv", index=False)
    rows[1000:].to_parquet(path / "c.parquet")
    rows[:0].to_csv(path / "d.csv", index=False)


def with_totals(rows, path):
    totals = rows[:1].assign(lot="Total", heat=rows["heat"].sum(), failed=rows["failed"].sum())
    pd.concat([rows, totals]).to_csv(path, index=False)


WRITERS = {
    "csv": lambda rows, path: spoilt(rows, "heat", [3, 1400], "hot").to_csv(path, index=False),
    "gzip": lambda rows, path: path.write_bytes(gzip.compress(rows.to_csv(index=False).encode())),
    "zip": as_zip,
    "parquet": lambda rows, path: rows.assign(
        count=pd.array([None, *range(1499)], "Int32"), seen=pd.array([*[True] * 1499, None])
    ).to_parquet(path),
    "json": lambda rows, path: rows.to_json(path, orient="records", lines=True, date_format="iso"),
    "folder": as_folder,
    "totals": with_totals,
    # Only the last rows show that the day comes first.
    "dates": lambda rows, path: rows.assign(
        made=["01/02/2024"] * 1490 + ["13/02/2024"] * 10
    ).to_csv(path, index=False),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_first_file_gives_the_same_draft_and_rows(tmp_path, write):
    rows = payments()
    write(rows.assign(scrapped=rows["failed"]), path := tmp_path / "lots")
    whole, said = first_file(path)
    with small_pieces():
        spilled, also_said = first_file(path)

    assert isinstance(spilled.frame, Spilled)
    assert also_said == said
    assert_frame_equal(in_memory(spilled.frame), whole.frame)


def test_labels_may_lie_beside_a_large_file(tmp_path):
    rows = payments()
    rows.drop(columns="failed").to_csv(path := tmp_path / "lots.csv", index=False)
    rows[["failed"]].to_csv(labels := tmp_path / "labels.csv", index=False)
    with small_pieces():
        first, _ = first_file(path, labels=str(labels))

    assert first.events.tolist() == rows["failed"].astype(bool).tolist()


@pytest.mark.usefixtures("one_member")
def test_a_large_file_can_be_fitted_and_imitated_with_no_workspace(tmp_path):
    payments().to_csv(path := tmp_path / "lots.csv", index=False)
    with small_pieces():
        first, _ = first_file(path, time="none")
        card = fit_file(first, "lots", tmp_path / "model", {"model": {"augmentation": "none"}})
        synthesize_file(first, 5, "smote", [], 0, tmp_path / "made.csv")

    assert (card["rows"], len(pd.read_csv(tmp_path / "made.csv"))) == (1500, 5)


def test_later_files_get_the_same_verdicts_in_the_same_words(site):
    site.add(payments(), id="lot").set("""
        expectations:
        - {type: expect_column_values_to_be_between, column: flow, max_value: 1000}
        """).run("validate")
    later = payments(1500, 1500)
    files = {
        "accepted": spoilt(spoilt(later, "heat", [2, 1300], "inf"), "made", [900], "2990-01-01"),
        "rows 1201, 1202": spoilt(later, "heat", range(1200, 1300), "hot"),
        "rows 1401": spoilt(later, "lot", [1400], later["lot"][0]),
        "rows 1001": spoilt(later, "failed", [1000], "maybe"),
        "rows 1451": spoilt(later, "flow", [1450], 2000),
        "stored already": payments()[1:],
        "Row 1,501 has 2 cells": later.to_csv(index=False) + "1,2",
        "Row 1,401 has a cell over": spoilt(later, "tool", [1400], "x" * (2 << 20)),
    }
    for words, rows in files.items():
        site.drop("file.csv", rows, "elsewhere")
        path = site.table.data.with_name("elsewhere") / "file.csv"
        whole = check_file(site.table, path)
        with small_pieces():
            streamed = check_file(site.table, path)

        assert words in (whole.refusal or "accepted")
        assert streamed == whole.model_copy(update={"admission": streamed.admission})


def test_cleaning_many_columns_opens_no_file_for_each():
    spilled = Spilled.of_pieces([pd.DataFrame([[1.0] * 50, [np.inf] * 50]).add_prefix("ratio")])
    before = psutil.Process().num_fds()

    cleaned = clean(Typed(spilled, {}, []), None, 0).frame

    assert psutil.Process().num_fds() <= before
    assert (in_memory(cleaned).count().sum(), in_memory(spilled).count().sum()) == (50, 100)


def test_the_inbox_reads_a_fresh_file_in_pieces_to_see_if_it_is_whole(site, monkeypatch):
    inbox = site.add(lots()).table.inbox
    (inbox / "whole.csv").write_text(text := payments().to_csv(index=False))
    (inbox / "cut.csv").write_text(text[:-40])
    monkeypatch.setattr("rarecast.stages.inbox._SECONDS_TO_SETTLE", 0)
    for module in ("reading", "streaming"):
        monkeypatch.delattr(f"rarecast.tables.{module}.file_content")

    with small_pieces():
        empty_inbox(site.table)

    assert [path.name for path in inbox.iterdir()] == ["cut.csv"]


def test_the_limits_hold_for_a_file_that_is_read_in_pieces(tmp_path, monkeypatch):
    WRITERS["gzip"](payments(), path := tmp_path / "lots.csv.gz")
    for limit, value, words in (("MOST_CELLS", 8000, "cells"), ("MOST_BYTES", 60_000, "GiB")):
        with small_pieces(), monkeypatch.context() as patch, pytest.raises(DataError, match=words):
            patch.setattr(f"rarecast.tables.limits.{limit}", value)
            first_file(path)


def test_bundles_and_row_groups_give_back_the_rows_that_are_asked_for(site):
    with small_pieces():
        site.add(payments(500), id="lot")
        for day in range(1, 9):
            rows = payments(100, 400 + 100 * day)
            site.drop(f"{day}.csv", rows.drop(columns="flow") if day == 3 else rows)
        site.run("validate")
    files = Checked.load(site.table.checked).accepted
    log, positions = Log.of(site.table.parts, files), np.array([1299, 0, 750, 750, 499, 500])
    kinds = {"lot": "category", "flow": "number"}
    parts = pd.concat([pd.read_parquet(site.table.parts / file.part) for file in files])

    assert len(log.pieces) == 2
    expected = parts[list(kinds)].iloc[positions].reset_index(drop=True)
    assert_frame_equal(log.read(kinds, positions), expected)


@pytest.mark.usefixtures("one_member")
def test_a_sample_of_the_thinned_rows_places_a_threshold_that_keeps_the_budget(monkeypatch):
    monkeypatch.setattr(thinning, "MOST_NORMALS", 500)
    monkeypatch.setattr(training, "MOST_ROWS_FOR_THRESHOLD", 1500)
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(30_000, 3)))
    y = rng.random(len(rows)) < expit(2 * rows[0] - 6.5)
    model = RareEventClassifier(augmentation="none", review_budget="5%", random_state=0)
    model.fit(rows[:20_000], y[:20_000], time=np.arange(20_000))

    assert model.evaluate().overall.rows >= 5000
    assert model.predict(rows[20_000:]).mean() == pytest.approx(0.05, rel=0.25)
    assert model.predict_proba(rows)[:, 1].mean() == pytest.approx(y.mean(), rel=0.25)


def two_nights(site):
    site.add(payments(), id="lot", entity="card", augmentation="smote").set(FEATURES)
    cards = payments(900, 100)[["card", "made", "heat"]].set_axis(
        ["card", "updated", "limit"], axis=1
    )
    site.drop("cards.csv", cards, "cards")
    site.run()
    site.drop("later.csv", payments(700, 1500))
    site.drop("new.csv", payments(900, 2200).drop(columns="failed").eval("heat = heat + 3"))
    site.run()
    table = site.table
    scores = {
        entry.file: pd.read_parquet(table.scores / entry.stored)
        for entry in ScoreLog.load(table.score_log).files
    }
    frames = {"training": site.training(), "held": pd.read_parquet(table.challenger / HELD_OUT)}
    return frames | scores, [
        Card.of(table.challenger).model_dump(exclude={"training_hash"}),
        [decision.reason for decision in History.load(table.history).decisions],
        {
            b.files[0]: (b.columns, b.largest_shift)
            for b in Monitoring.load(table.monitoring).batches
        },
    ]


@pytest.mark.usefixtures("one_member")
@pytest.mark.slow
def test_two_nights_give_the_same_table_model_decisions_drift_and_scores(site, tmp_path):
    other = Site(shutil.copytree(site.root, tmp_path / "other", symlinks=True))
    frames, findings = two_nights(site)
    with small_pieces():
        streamed_frames, streamed_findings = two_nights(other)

    assert list(frames) == list(streamed_frames) and "new.csv" in frames
    for name, frame in frames.items():
        assert_frame_equal(streamed_frames[name], frame, check_exact=True)
    assert streamed_findings == findings
    assert "heat" in findings[2]["new.csv"][0]
    assert any(other.table.drift_pages.glob("*.html"))
