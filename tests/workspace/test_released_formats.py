"""Workspaces that each release wrote: a champion, scores, late labels and alerts."""

import tarfile
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from support import kinds

from rarecast.stages.dispatch import upgrade_store
from rarecast.stages.file_scoring import score_file
from rarecast.stages.tracing import trace
from rarecast.store.scores import ScoreLog


def unpack(site, release):
    with tarfile.open(
        Path(__file__).parent / "released" / f"workspace-{release}.tar.xz"
    ) as archive:
        archive.extractall(site.root, filter="data")
    site.table = site.workspace.table("lots")


def test_a_workspace_of_format_1_opens_whole_and_runs_on(site):
    unpack(site, 1)

    before = site.status()
    score_file(site.table, site.table.data / "today.csv", site.root / "out.csv")
    scores = pd.read_csv(site.root / "out.csv")
    upgrade_store(site.table)
    (traced,) = trace(site.table, [f"{400 + scores['probability'].argmax():05d}"])
    after = site.run()

    assert (before["rows"], before["events"], before["champion"]["version"]) == (420, 73, 1)
    assert_allclose(
        scores["probability"], pd.read_csv(site.root / "scores-then.csv")["probability"], rtol=1e-5
    )
    assert_frame_equal(site.training(), pd.read_parquet(site.root / "training-then.parquet"))
    for key in ("rows", "labelled", "champion", "alerts"):
        assert after[key] == before[key]
    assert traced["probability"] == pytest.approx(scores["probability"].max())
    assert traced["reasons"][0].startswith("heat is high")
    assert kinds(after) == ["quarantine"]
    assert "with version 1, which stays" in after["decision"]["reason"]
    scored, *_ = ScoreLog.load(site.table.score_log).files
    assert list(pd.read_csv(site.table.reports / scored.ranked))[:2] == ["lot", "row"]


def test_a_workspace_of_the_second_release_keeps_its_alerts_and_its_dag_file(site, tmp_path):
    unpack(site, 2)

    before = site.status()
    score_file(site.table, site.table.data / "today.csv", site.root / "out.csv")
    after = site.run()
    listing = "import runpy; print(*sorted(runpy.run_path('dags/nightly.py')))"

    assert (before["rows"], kinds(before), before["champion"]["version"]) == (460, ["drift"], 1)
    assert_allclose(
        *(pd.read_csv(site.root / name)["probability"] for name in ("out.csv", "scores-then.csv")),
        rtol=1e-5,
    )
    assert_frame_equal(site.training(), pd.read_parquet(site.root / "training-then.parquet"))
    for key in ("rows", "labelled", "champion", "alerts", "quarantined"):
        assert after[key] == before[key]
    assert after["monitoring"]["scores"]["rows"] == 60
    assert "acknowledged" in site.table.report.read_text()
    assert "watch_lots" in site.shell("python", "-c", listing, AIRFLOW_HOME=str(tmp_path))
