"""A git tag for each version, with the data.dvc, ledger and settings that it was trained from.

Nights commit nothing, so no branch has them. The user's branches and index are not touched.
"""

import re
import tempfile
from pathlib import Path

from rarecast.files import copy_file, write_text
from rarecast.workspace.paths import Table, Workspace
from rarecast.workspace.tools import GIT_AUTHOR, git

_FILES = (".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitignore", "dvc.yaml", "params.yaml")


def _tag(table: Table, version: int) -> str:
    return f"refs/tags/rarecast/{table.name}/{version}"


def note_data_version(table: Table) -> None:
    """After validation. By the time of training, data.dvc may list files that are not stored."""
    if table.workspace.pointer.exists():
        copy_file(table.workspace.pointer, table.store / "data_version")


def take_snapshot(table: Table) -> None:
    """With the training table. Without git's help there is none, and training goes on."""
    workspace, pointer = table.workspace, table.store / "data_version"
    names = [name for name in (*_FILES, "pipelines", "ledger") if (workspace.root / name).exists()]
    with tempfile.TemporaryDirectory() as scratch:
        index = str(Path(scratch) / "index")
        blob = git(workspace, "hash-object", "-w", str(pointer)).stdout.strip()
        steps = [
            ["add", "--", *names],
            ["update-index", "--add", "--cacheinfo", f"100644,{blob},data.dvc"],
            ["write-tree"],
        ]
        done = [git(workspace, *step, GIT_INDEX_FILE=index) for step in steps]
    is_whole = not any(step.returncode for step in done)
    write_text(table.build / "snapshot", done[-1].stdout.strip() * is_whole)


def tag_version(table: Table, version: int, training_hash: str) -> None:
    if not (snapshot := table.build / "snapshot").exists():
        return
    message = f"Version {version} of {table.name}\n\nIts training table's hash is {training_hash}."
    commit = git(table.workspace, *GIT_AUTHOR, "commit-tree", snapshot.read_text(), "-m", message)
    if not commit.returncode:
        git(table.workspace, "update-ref", _tag(table, version), commit.stdout.strip())


def untag_version(table: Table, version: int) -> None:
    git(table.workspace, "update-ref", "-d", _tag(table, version))


def named_objects(workspace: Workspace) -> set[str] | None:
    """The hashes in DVC's files, of any commit, tag or experiment, or of a tag that is to come.

    None if git cannot say.
    """
    paths = ("--", "*.dvc", "*dvc.lock")
    log = ["log", "--all", "--full-history", "-m", "-p", "--format=", "--text", "--no-textconv"]
    changes = git(workspace, *log, *paths)
    present = git(workspace, "ls-files", "-z", "--cached", "--others", "--exclude-standard", *paths)
    if changes.returncode or present.returncode:
        return None
    files = [workspace.root / name for name in present.stdout.split("\0")]
    # While one table trains, data.dvc moves on with the other tables' files and the watch's.
    files += workspace.store.glob("tables/*/data_version")
    texts = [changes.stdout, *(p.read_text(errors="replace") for p in files if p.is_file())]
    for snapshot in workspace.root.glob("build/*/snapshot"):
        if (tree := snapshot.read_text(errors="replace")).isalnum():
            texts.append(git(workspace, "cat-file", "blob", f"{tree}:data.dvc").stdout)
    return set(re.findall(r"[0-9a-f]{32}(?:\.dir)?", "\n".join(texts)))
