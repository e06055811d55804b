"""gc, backup and restore, and a past model from a fresh clone."""

import shutil
import subprocess
import tarfile
from hashlib import md5

import mlflow
import pytest
from pandas.testing import assert_frame_equal
from support import Site, later, lots, registry_alias, scores, shell, with_new_cause

from rarecast.errors import SettingsError
from rarecast.files import write_json, write_text
from rarecast.registry.history import Card, History
from rarecast.stages import collecting
from rarecast.stages.backing_up import back_up
from rarecast.stages.collecting import Sweep, sweep_caches, sweep_table
from rarecast.stages.overruling import promote_by_hand, roll_back
from rarecast.stages.tracing import trace
from rarecast.workspace.receiving import cache_data
from rarecast.workspace.tools import git
from rarecast.workspace.yaml_files import read_yaml


@pytest.mark.slow
def test_gc_keeps_what_has_served_and_all_scores(trained, monkeypatch):
    monkeypatch.setattr(collecting, "_LISTS_KEPT", 1)
    table = trained.table
    for number in range(2, 6):
        trained.drop(f"{number}.csv", later(10, 1000 * number))
        cache_data(trained.workspace)
        trained.run()
    promote_by_hand(table, 3, "")
    roll_back(table, "")
    lists = sorted((table.reports / "scores").iterdir())

    sweep_table(table, rehearsal := Sweep(dry_run=True), keep=1, days=0)
    assert len(list(table.model(1).parent.iterdir())) == 5
    sweep_table(table, sweep := Sweep(), keep=1, days=0)

    assert sweep.sizes == rehearsal.sizes
    assert sorted(path.name for path in table.model(1).parent.iterdir()) == ["1", "3", "5"]
    client = mlflow.MlflowClient(f"sqlite:///{trained.workspace.registry}")
    assert sorted(version.version for version in client.search_model_versions()) == [1, 3, 5]
    assert git(trained.workspace, "tag").stdout.split() == [f"rarecast/lots/{n}" for n in (1, 3, 5)]
    with pytest.raises(SettingsError, match="not in the store"):
        promote_by_hand(table, 2, "")
    assert trained.run()["champion"]["version"] == 1
    assert list((table.reports / "scores").iterdir()) == lists[-1:]
    assert trace(table, ["02000"])[0]["scored_at"]
    assert len(History.load(table.history).decisions) == 7


def test_gc_bounds_dvcs_listings_but_keeps_every_file_and_each_tags_data(trained):
    def cached(pattern):
        return {path.name for path in (trained.root / ".dvc" / "cache").rglob(pattern)}

    for number in range(1, 5):
        trained.drop(f"{number}.csv", later(10, 1000 * number))
        if number == 3:
            (trained.table.data / "2.csv").unlink()
        cache_data(trained.workspace)
    files = cached("*") - cached("*.dir")
    (fresh := trained.table.parts / ".0123456789ab.tmp").touch()

    sweep_caches(trained.workspace, Sweep(), days=90)

    # Today's, version 1's, and the last that names 2.csv.
    assert len(cached("*.dir")) == 3
    assert cached("*") >= files
    assert fresh.exists()


def cached_folder(site, number, names):
    """A folder's listing and files, as DVC caches them. Returns its hash and their paths."""
    cache = site.root / ".dvc" / "cache" / "files" / "md5"
    entries = [{"md5": md5(name.encode()).hexdigest(), "relpath": name} for name in names]
    hashes = [f"{number:032x}.dir", *(entry["md5"] for entry in entries)]
    paths = [cache / content[:2] / content[2:] for content in hashes]
    for path in paths:
        write_json(path, entries)
    return hashes[0], paths


def test_gc_leaves_the_users_own_folders_and_committed_outputs_in_dvcs_cache(trained):
    own = [cached_folder(trained, n, ["a.png", "b.png"][:n])[1][0] for n in (1, 2)]
    outputs = []
    for number in (3, 4):
        content, paths = cached_folder(trained, number, [f"model-{number}"])
        run = {"cmd": "env rarecast stage train lots", "outs": [{"path": "out", "md5": content}]}
        write_json(trained.root / ".dvc" / "cache" / "runs" / "ab" / "abc" / str(number), run)
        outputs.append(paths)
        if number == 3:
            write_json(trained.root / "dvc.lock", {"stages": {"train@lots": run}})
    git(trained.workspace, "add", "dvc.lock")
    git(trained.workspace, "-c", "user.name=me", "-c", "user.email=", "commit", "-m", "Keep it")
    write_text(trained.root / "dvc.lock", "stages: {}")

    sweep_caches(trained.workspace, Sweep(), days=90)

    assert all(path.exists() for path in (*own, *outputs[0]))
    assert not any(path.exists() for path in outputs[1])


def test_gc_during_training_keeps_the_data_version_that_will_be_tagged(trained):
    listings = []
    for number, until in enumerate(("features", "validate", None), 1):
        trained.drop(f"{number}.csv", later(10, 1000 * number))
        cache_data(trained.workspace)
        listings.append(read_yaml(trained.workspace.pointer)["outs"][0]["md5"])
        if until:
            trained.run(until)

    sweep_caches(trained.workspace, Sweep(), days=90)

    cache = trained.root / ".dvc" / "cache" / "files" / "md5"
    assert [(cache / name[:2] / name[2:]).exists() for name in listings] == [True] * 3


def test_gc_trips_neither_on_a_write_that_finishes_nor_a_task_that_starts(site, monkeypatch):
    monkeypatch.setattr(collecting, "unfinished_writes", lambda folder: [folder / ".renamed.tmp"])
    logs = site.workspace.store / "airflow" / "logs"
    write_text(logs / "dag_id=old" / "run_id=1" / "attempt=1.log", "Done.")
    (logs / "dag_id=new" / "run_id=2").mkdir(parents=True)

    sweep_caches(site.workspace, Sweep(), days=-1)

    assert sorted(path.name for path in logs.rglob("*")) == ["dag_id=new", "run_id=2"]


def test_a_backup_restores_elsewhere_with_nothing_lost_or_done_twice(trained, tmp_path):
    trained.drop("today.csv", later(40).drop(columns="failed").eval("flow = flow + 20"))
    before, scored = trained.run(), scores(trained, lots(20, seed=1))
    with pytest.raises(SettingsError, match="its own backup"):
        back_up(trained.workspace, trained.root / "store" / "tables" / "all.tar")
    trained.shell("rarecast", "backup", tmp_path / "all.tar")
    shutil.rmtree(trained.root)

    with tarfile.open(tmp_path / "all.tar") as archive:
        archive.extractall(tmp_path / "restored", filter="data")
    restored = Site(tmp_path / "restored")
    restored.table = restored.workspace.table("lots")

    assert (tmp_path / "all.tar").stat().st_mode & 0o077 == 0
    assert_frame_equal(scores(restored, lots(20, seed=1)), scored)
    assert restored.run() == before
    assert (restored.root / before["alerts"][0]["report"]).exists()
    assert len(trace(restored.table, ["01000"])) == 1
    assert registry_alias(restored) == 1
    assert (
        len(mlflow.pyfunc.load_model("models:/lots@champion").predict(restored.training())) == 600
    )


def test_a_backup_holds_the_files_of_folders_that_are_links(site, tmp_path):
    for name in ("data", ".dvc/cache"):
        write_text((disk := tmp_path / "disk" / name) / "lots" / "1.csv", "lot\n1\n")
        shutil.rmtree(site.root / name, ignore_errors=True)
        (site.root / name).symlink_to(disk)

    back_up(site.workspace, tmp_path / "all.tar")

    with tarfile.open(tmp_path / "all.tar") as archive:
        assert {"data/lots/1.csv", ".dvc/cache/lots/1.csv", ".dvc/config"} <= {*archive.getnames()}


@pytest.mark.slow
def test_a_past_model_is_made_again_on_a_fresh_clone(site, tmp_path):
    site.add(lots(600), id="lot")
    site.shell("dvc", "remote", "add", "--default", "shelf", tmp_path / "shelf")
    site.shell("rarecast", "run")
    site.drop("2.csv", with_new_cause(later(1200)))
    site.shell("rarecast", "run")
    wanted = scores(site, lots(50, seed=1))
    site.drop("labels.csv", later(20)[["lot"]].assign(failed=0))
    site.edit("seed: 0", "seed: 1")
    site.shell("rarecast", "run")
    assert "Removed" in site.shell("rarecast", "gc")
    assert "didn't change" in site.shell("dvc", "repro", "train@lots")
    site.shell("dvc", "push", "--all-tags", "data.dvc")

    clone = Site(tmp_path / "clone")
    subprocess.run(
        ["git", "clone", "-q", "-b", "rarecast/lots/2", site.root, clone.root], check=True
    )
    shell(clone.root, "dvc", "pull", "data.dvc")
    shell(clone.root, "dvc", "repro", "score@lots")

    clone.table = clone.workspace.table("lots")
    assert Card.of(clone.table.challenger).identity == Card.of(site.table.model(2)).identity
    assert scores(clone, lots(50, seed=1))["probability"].equals(wanted["probability"])
