"""Jobs that meet in one workspace."""

import time
from datetime import UTC, datetime

import pytest
from support import deliver, has_ended, later, stage_under, start, wait_for

from rarecast.stages.inbox import empty_inbox
from rarecast.store.scores import ScoreLog
from rarecast.workspace.locks import locked


@pytest.mark.slow
def test_scoring_does_not_wait_for_training_and_a_killed_run_leaves_no_stage(trained):
    # Holding this stops the run inside DVC's augment stage, as a long training would.
    with locked(trained.workspace, "lots.learning"):
        run = start(trained, "run")
        learning = wait_for(lambda: stage_under(run, "augment"))
        deliver(trained, "today.csv", later(50).drop(columns="failed"))

        trained.shell("rarecast", "watch")

        assert [entry.file for entry in ScoreLog.load(trained.table.score_log).files] == [
            "today.csv"
        ]
        assert trained.status()["rows"] == 650
        assert learning.is_running()
        run.kill()
        run.wait()
        wait_for(lambda: has_ended(learning))


def test_a_file_that_lands_after_the_cutoff_waits_on_every_retry(trained):
    deliver(trained, "before.csv", later())
    time.sleep(0.02)
    cutoff = datetime.now(UTC)
    time.sleep(0.02)
    deliver(trained, "after.csv", later(first=2000))

    for _ in range(2):
        empty_inbox(trained.table, cutoff)
        assert [path.name for path in trained.table.inbox.iterdir()] == ["after.csv"]
