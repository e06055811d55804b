"""Files enter data/ without replacing any, and are cached at once."""

import logging
import shutil
from itertools import count
from pathlib import Path

from rarecast.files import atomic, file_digest
from rarecast.workspace.paths import Table, Workspace, data_files
from rarecast.workspace.tools import dvc

log = logging.getLogger(__name__)


def receive(table: Table, source: Path) -> Path:
    """Copy a file into data/, under a numbered name if another file has its own."""
    content = file_digest(source)
    for attempt in count(1):
        name = source.name if attempt == 1 else f"{source.stem}-{attempt}{source.suffix}"
        target = table.data / name
        if not target.exists():
            with atomic(target) as scratch:
                # The time stamp comes along: it orders the files that arrive in one night.
                shutil.copy2(source, scratch)
            break
        if target.is_file() and file_digest(target) == content:
            break
    return target


def empty_inbox(table: Table) -> None:
    for source in data_files(table.inbox):
        target = receive(table, source)
        # A feed may still be writing. Its file then stays, and comes whole the next time.
        if file_digest(source) == file_digest(target):
            source.unlink()
            log.info("received %s", table.shown(target))
        else:
            target.unlink()


def cache_data(workspace: Workspace) -> None:
    """Until a file is cached, `dvc checkout` deletes it without asking."""
    dvc(workspace, "add", "--quiet", "data")
