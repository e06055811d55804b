"""Files enter data/ without replacing any, and are cached at once."""

import shutil
from itertools import count
from pathlib import Path

from rarecast.files import atomic, file_digest
from rarecast.workspace.file_names import split_name
from rarecast.workspace.paths import Table, Workspace
from rarecast.workspace.tools import dvc


def receive(table: Table, source: Path, name: str) -> Path:
    """Copy a file into data/, under a numbered name if another file has its own."""
    content = file_digest(source)
    stem, ending = split_name((wanted := table.data / name).name)
    for attempt in count(1):
        target = wanted if attempt == 1 else wanted.with_name(f"{stem}-{attempt}{ending}")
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
