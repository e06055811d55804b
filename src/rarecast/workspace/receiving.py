"""Files enter data/ without replacing any, and are cached at once."""

import shutil
from itertools import count
from pathlib import Path

from rarecast.files import atomic, file_digest
from rarecast.workspace.paths import Table, Workspace
from rarecast.workspace.tools import dvc


def receive(table: Table, source: Path, name: str) -> Path:
    """Copy a file into data/, under a numbered name if another file has its own."""
    content = file_digest(source)
    for attempt in count(1):
        target = table.data / name
        target = target if attempt == 1 else target.with_stem(f"{target.stem}-{attempt}")
        if not target.exists():
            with atomic(target) as scratch:
                # The time stamp comes along: it orders the files that arrive in one night.
                shutil.copy2(source, scratch)
            break
        if target.is_file() and file_digest(target) == content:
            break
    return target


def cache_data(workspace: Workspace) -> None:
    """Until a file is cached, `dvc checkout` deletes it without asking."""
    dvc(workspace, "add", "--quiet", "data")
