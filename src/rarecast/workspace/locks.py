"""Queues for a workspace's shared files. The system frees a lock when its holder dies.

They are flock(2) locks, which NFS passes to its server, so they hold across machines.
"""

import logging
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from rarecast.errors import RarecastError, SettingsError
from rarecast.workspace.paths import Workspace
from rarecast.workspace.records import now, spoken
from rarecast.workspace.routine import duration

log = logging.getLogger(__name__)

PATIENCE = "RARECAST_LOCK_TIMEOUT"
_HELD_WHILE_TRAINING = (".run", ".learning")


class LockTimeoutError(RarecastError):
    """Another job has held a lock for too long."""


@contextmanager
def locked(workspace: Workspace, name: str) -> Iterator[None]:
    lock = FileLock(path := workspace.store / "locks" / f"{name}.lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        log.info("waiting for the %s lock, held by %s", name, _holder(path))
        span = os.environ.get(PATIENCE) or ("12h" if name.endswith(_HELD_WHILE_TRAINING) else "1h")
        try:
            lock.acquire(timeout=duration(span).total_seconds(), poll_interval=0.2)
        except Timeout:
            raise LockTimeoutError(
                f"Gave up after {span} on the {name} lock, held by {_holder(path)}. If that has "
                f"hung, end it: nothing is lost. To wait longer, set {PATIENCE}."
            ) from None
        except ValueError as error:
            raise SettingsError(f"{PATIENCE}: {error}") from None
    try:
        # On a full disk, the job that would free it must still get its lock.
        with suppress(OSError):
            path.with_suffix(".holder").write_text(_this_job())
        yield
    finally:
        lock.release()


def held_locks(workspace: Workspace) -> dict[str, str]:
    held = {}
    for path in sorted((workspace.store / "locks").glob("*.lock")):
        try:
            with FileLock(path, timeout=0):
                continue
        except Timeout:
            held[path.stem] = _holder(path)
    return held


def _this_job() -> str:
    # The other arguments may be a patient's id.
    words = sys.argv[1 : 4 if sys.argv[1:2] == ["stage"] else 2]
    command = " ".join([Path(sys.argv[0]).name.replace("__main__.py", "rarecast"), *words])
    return f"`{command}` (process {os.getpid()} on {socket.gethostname()}) since {spoken(now())}"


def _holder(path: Path) -> str:
    holder = path.with_suffix(".holder")
    return (holder.read_text() if holder.exists() else "") or "another job"
