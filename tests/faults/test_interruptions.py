"""Whatever stops a night, the champion scores on, and the next night ends as an unbroken one."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pandas as pd
import psutil
import pytest
from pandas.testing import assert_frame_equal
from support import (
    SCRIPTS,
    Site,
    deliver,
    has_ended,
    kinds,
    later,
    lots,
    registry_alias,
    scores,
    stage_under,
    start,
    wait_for,
    with_new_cause,
)

from rarecast.registry.history import History
from rarecast.stages.inbox import empty_inbox
from rarecast.stages.running import run_stages
from rarecast.store.scores import ScoreLog
from rarecast.workspace.locks import PATIENCE, LockTimeoutError, held_locks, locked
from rarecast.workspace.receiving import cache_data

HERE = Path(__file__).parent


def outcome(site):
    table = site.table
    entries = ScoreLog.load(table.score_log).files
    return {
        "rows": site.status()["rows"],
        "alerts": kinds(site.status()),
        "decisions": [(d.version, d.outcome) for d in History.load(table.history).decisions],
        "alias": registry_alias(site),
        "files": sorted(path.name for path in table.data.glob("[!.]*")),
        "scores": {
            e.file: (e.model_version, pd.read_csv(table.reports / e.ranked)["probability"].tolist())
            for e in entries
        },
        "entries": len(entries),
    }


@pytest.fixture
def expected(trained, tmp_path):
    """A night with a promotion waits in the inbox; this is how it ends if nothing goes wrong."""
    deliver(trained, "labelled.csv", with_new_cause(later(1200)))
    deliver(trained, "today.csv", later(50, 5000).drop(columns="failed"))
    twin = Site(shutil.copytree(trained.root, tmp_path / "twin", symlinks=True))
    twin.table = twin.workspace.table("lots")
    empty_inbox(twin.table)
    assert twin.run()["champion"]["version"] == 2
    return outcome(twin)


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["kill", "full"])
def test_a_fault_after_each_write_of_a_night(trained, expected, fault):
    steps = trained.shell("python", HERE / "sudden_night.py", fault, PYTHONPATH=str(HERE.parent))

    for step in (
        "data/lots/today.csv",
        "models/2/card.json",
        "registry: register",
        "/history.json",
    ):
        assert step in steps
    assert outcome(trained) == expected


@pytest.mark.slow
def test_a_run_killed_in_each_stage(trained, expected):
    before = scores(trained, lots(20, seed=1))
    for name in ("validate", "features", "monitor", "augment", "train", "promote", "score"):
        run = start(trained, "run")
        stage = wait_for(lambda: stage_under(run, name), pause=0.02)  # noqa: B023
        family = psutil.Process(run.pid).children(recursive=True)
        wait_for(lambda: stage.cpu_times().user > 0.3, pause=0.02)  # noqa: B023
        run.kill()
        run.wait()
        wait_for(lambda: all(map(has_ended, family)))  # noqa: B023
        if name != "score":
            assert_frame_equal(scores(trained, lots(20, seed=1)), before)

    trained.shell("rarecast", "run")

    assert outcome(trained) == expected


FILL = """
mount -t tmpfs -o size=64m disk "$1" && cp -a "$2" "$1/site" && cd "$1/site" || exit 77
for room in 0 60 400 1500; do
    rm -f ../filler; cat /dev/zero > ../filler; truncate -s -${room}K ../filler
    rarecast run && echo "RAN with $room"
    rarecast score lots "$3" -o "$3.out" || exit 1
done
rm ../filler; rarecast run && rm -r "$2" && cp -a . "$2"
"""


@pytest.mark.slow
def test_a_disk_that_really_fills(trained, expected, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    lots(20, seed=1).to_csv(rows := tmp_path / "rows.csv", index=False)
    apart = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    done = subprocess.run(
        [*apart, "sh", "-c", FILL, "fill", disk, trained.root, rows],
        env=os.environ | {"PATH": f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode == 77 or done.stdout.startswith("unshare:"):
        pytest.skip("this machine lets no test mount a disk of its own")

    assert done.returncode == 0, done.stdout
    assert "RAN with 0" not in done.stdout
    assert "Free some space" in done.stdout
    assert outcome(trained) == expected


@pytest.mark.slow
def test_two_runs_and_a_watch_at_once(trained, expected):
    jobs = [start(trained, command) for command in ("run", "run", "watch")]

    assert [job.wait() for job in jobs] == [0, 0, 0]
    found = outcome(trained)
    # Whether the watch or the night scores today's rows first is a race.
    for key in ("rows", "decisions", "alias", "files", "entries"):
        assert found[key] == expected[key]


@pytest.mark.slow
def test_a_hung_job_is_named_and_times_out(trained, monkeypatch):
    trained.set("time_limit: 12s").drop("today.csv", later(50))
    cache_data(trained.workspace)
    watch = start(trained, "watch", stderr=subprocess.PIPE, text=True)
    hung = wait_for(lambda: stage_under(watch, "validate"), pause=0.02)
    wait_for(
        lambda: str(hung.pid) in held_locks(trained.workspace).get("lots.store", ""), pause=0.02
    )
    hung.send_signal(signal.SIGSTOP)

    monkeypatch.setenv(PATIENCE, "1s")
    named = rf"held by `rarecast stage validate lots` \(process {hung.pid} on "
    with pytest.raises(LockTimeoutError, match=named), locked(trained.workspace, "lots.store"):
        pass
    assert len(scores(trained, lots(5))) == 5

    assert "ran past the table's time_limit" in watch.communicate()[1]
    assert has_ended(hung)
    assert trained.run("features")["rows"] == 650


def test_dvcs_half_written_files_and_another_machines_claims_are_mended(trained):
    (trained.root / "dvc.lock").write_text("schema: '2.0'\nstages:\n  validate@lots:\n    deps: [")
    trained.workspace.pointer.write_text("")
    run_stages(trained.table, ["validate"])
    # A process with that id lives here, but it is not the one that made the claim.
    claim = f'{{"pid": {os.getpid()}, "cmd": "dvc --wait-for-lock repro --single-item train@lots"}}'
    claims = trained.root / ".dvc" / "tmp" / "rwlock"
    claims.write_text(f'{{"read": {{"{trained.table.training}": [{claim}]}}, "write": {{}}}}')

    run_stages(trained.table, ["features"])

    assert "features@lots" in (trained.root / "dvc.lock").read_text()
    assert "md5" in trained.workspace.pointer.read_text()
