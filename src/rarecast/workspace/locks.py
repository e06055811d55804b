"""Queues for a workspace's shared files. The system frees a lock when its holder dies."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from rarecast.workspace.paths import Workspace

log = logging.getLogger(__name__)


@contextmanager
def locked(workspace: Workspace, name: str) -> Iterator[None]:
    lock = FileLock(workspace.store / "locks" / f"{name}.lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        log.info("waiting for another job to release the %s lock", name)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
