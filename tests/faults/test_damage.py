"""Stored files that are corrupted, and a registry that is taken away."""

import shutil

import mlflow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from receivers import HOST, free_port
from support import Site, kinds, later, lots, registry_alias, scores, shell, with_new_cause

from rarecast.errors import DamageError
from rarecast.registry.history import Decision, History
from rarecast.stages.doctor import examine
from rarecast.stages.mending import mend_champion
from rarecast.stages.overruling import roll_back
from rarecast.stages.tracing import trace
from rarecast.store import seals
from rarecast.store.scores import ScoreLog


def spoil(path):
    content = path.read_bytes()
    middle = len(content) // 2
    path.write_bytes(content[:middle] + bytes(32) + content[middle + 32 :])


def faults(site, repair=False):
    return {f.subject: f.text for f in examine(site.workspace, repair) if not f.is_well}


def unlabelled(first):
    return later(40, first).drop(columns="failed")


def test_every_file_that_has_a_source_or_a_spare_is_mended(trained):
    table = trained.table
    trained.drop("1.csv", unlabelled(1000))
    trained.run()
    before, training = scores(trained, lots(20, seed=1)), trained.training()
    victims = [*table.store.glob("[!.]*.json"), *table.parts.glob("*.parquet"), table.score_log]
    victims += [table.ledger, table.training, *table.build.glob("[vfmps]*.json")]
    for path in (*victims, *(p for p in table.model(1).rglob("[!.]*") if p.is_file())):
        spoil(path)

    trained.shell("rarecast", "score", "lots", "rows.csv", "-o", "out.csv")
    trained.drop("2.csv", unlabelled(2000))
    status = trained.run()

    assert (trained.root / "out.csv").read_text() == (trained.root / "scores.csv").read_text()
    assert (status["rows"], status["alerts"]) == (680, [])
    assert len(History.load(table.history).decisions) == 1
    assert [entry.file for entry in ScoreLog.load(table.score_log).files] == ["1.csv", "2.csv"]
    assert_frame_equal(trained.training(), training)
    assert_frame_equal(scores(trained, lots(20, seed=1)), before)
    assert faults(trained) == {}


@given(st.integers(0, 400))
def test_a_record_cut_short_anywhere_loses_no_decision(tmp_path_factory, length):
    path = tmp_path_factory.mktemp("record") / "history.json"
    history = History()
    history.record(Decision(challenger="a", version=1, outcome="promoted", reason="It won."))
    history.save(path)

    path.write_bytes(path.read_bytes()[:length])

    assert History.load(path) == history


def test_with_both_copies_damaged_the_message_says_what_to_restore(trained):
    for folder in (trained.table.model(1), trained.table.spare(1)):
        spoil(folder / "card.json")

    with pytest.raises(DamageError, match="Restore store/tables/lots/models/1 from a backup"):
        mend_champion(trained.table)


def test_damaged_scores_are_an_alert_until_they_are_restored(trained):
    trained.drop("1.csv", unlabelled(1000))
    trained.run()
    (stored,) = trained.table.scores.glob("*.parquet")
    whole = stored.read_bytes()
    stored.write_bytes(whole[:100])
    trained.drop("2.csv", unlabelled(2000))

    (alert,) = trained.run()["alerts"]

    assert (alert["kind"], stored.name in alert["message"]) == ("damage", True)
    assert trace(trained.table, ["02000"])[0]["file"] == "2.csv"
    stored.write_bytes(whole)
    assert trained.run()["alerts"] == []
    assert trace(trained.table, ["01000"])[0]["scored_at"]


def test_doctor_finds_decay_that_left_no_trace_and_repairs_it(trained, monkeypatch):
    monkeypatch.setattr(seals, "_state", lambda path: "unchanged")
    trained.run()
    for folder in (trained.table.parts, trained.table.model(1)):
        seals.seal(folder)
    spoil(next(trained.table.parts.glob("*.parquet")))
    spoil(trained.table.model(1) / "held_out.parquet")

    found = faults(trained)["lots: store"]

    assert "1 stored part decayed" in found
    assert "models/1 is damaged" in found
    assert faults(trained, repair=True) == {}
    assert trained.run()["rows"] == 600

    spoil(trained.table.data / "first.csv")
    assert "'first.csv' in data/lots/ changed" in faults(trained)["lots: store"]


def test_doctor_runs_outside_a_workspace(tmp_path):
    assert [line.split()[:2] for line in shell(tmp_path, "rarecast", "doctor").splitlines()] == [
        ["ok", "install:"],
        ["ok", "GPU:"],
    ]


@pytest.mark.parametrize("fault", ["server", "database"])
@pytest.mark.slow
def test_without_the_registry_a_night_goes_on_and_the_next_catches_up(trained, monkeypatch, fault):
    trained.run()
    if fault == "server":
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@{HOST}:{free_port()}")
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    else:
        trained.workspace.registry.write_bytes(b"not a database" * 100)
    trained.drop("more.csv", with_new_cause(later(1200)))
    trained.drop("today.csv", unlabelled(5000))

    status = trained.run()

    assert (status["champion"]["version"], kinds(status).count("registry")) == (2, 1)
    assert "secret" not in str(status)
    assert trace(trained.table, ["05000"])[0]["model"]["version"] == 2
    assert list(faults(trained)) == ["lots: registry"]
    assert roll_back(trained.table, "").version == 1

    monkeypatch.undo()
    if fault == "database":
        trained.workspace.registry.unlink()
    # In another process, since MLflow keeps a database open for as long as this one lives.
    trained.shell("rarecast", "stage", "promote", "lots")
    assert "registry" not in kinds(trained.status())
    count = "import mlflow; print(sorted(v.version for v in mlflow.search_model_versions()))"
    address = f"sqlite:///{trained.workspace.registry}"
    assert "[1, 2]" in trained.shell("python", "-c", count, MLFLOW_TRACKING_URI=address)


def test_a_moved_workspace_loads_its_champion_and_leaves_the_old_place_alone(trained, tmp_path):
    trained.run()
    moved = Site(shutil.move(trained.root, tmp_path / "moved"))
    moved.table = moved.workspace.table("lots")
    moved.drop("more.csv", with_new_cause(later(1200)))

    moved.run()

    assert (registry_alias(moved), trained.root.exists()) == (2, False)
    assert len(mlflow.pyfunc.load_model("models:/lots/1").predict(moved.training())) == 1800
