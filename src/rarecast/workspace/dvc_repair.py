"""What a kill, a full disk or a second machine leaves wrong in DVC's own files."""

import json
import logging
from pathlib import Path
from typing import Any

from dvc.lock import make_lock
from dvc.schema import COMPILED_LOCKFILE_SCHEMA, COMPILED_SINGLE_STAGE_SCHEMA
from voluptuous import Invalid

from rarecast.errors import SettingsError
from rarecast.files import read_json, write_text
from rarecast.workspace.paths import Workspace
from rarecast.workspace.yaml_files import read_yaml

log = logging.getLogger(__name__)


def dvc_paused(workspace: Workspace, name: str = "lock") -> Any:
    """DVC's own lock, which it holds except while a stage runs."""
    (scratch := workspace.root / ".dvc" / "tmp").mkdir(exist_ok=True)
    return make_lock(str(scratch / name), wait=True)


def repair_dvc(workspace: Workspace, arguments: list[str]) -> bool:
    """After DVC failed with these arguments: whether it is worth another try."""
    scratch = workspace.root / ".dvc" / "tmp"
    if not scratch.is_dir():
        return False
    with dvc_paused(workspace):
        # DVC writes them in place. Both are made again from what is on disk.
        for path in (broken := half_written(workspace)):
            log.info("%s was left half written, and is made again", path.name)
            path.unlink()
    with dvc_paused(workspace, "rwlock.lock"):
        return _drop_dead_claims(scratch / "rwlock", arguments) or bool(broken)


def half_written(workspace: Workspace) -> list[Path]:
    schemas = {
        workspace.root / "dvc.lock": COMPILED_LOCKFILE_SCHEMA,
        workspace.pointer: COMPILED_SINGLE_STAGE_SCHEMA,
    }
    broken = []
    for path, schema in schemas.items():
        try:
            if path.exists():
                schema(read_yaml(path))
        except SettingsError, Invalid:
            broken.append(path)
    return broken


def _drop_dead_claims(path: Path, arguments: list[str]) -> bool:
    """DVC knows a claim's owner by its process id, which on another machine is some other's.

    Our own locks let one job at a time at a table's stages, and one at data/. So any such claim by
    a job of ours is dead. A person's bare `dvc repro` is left alone.
    """
    try:
        claims = read_json(path) if path.exists() else {}
    except ValueError:
        path.unlink()
        return True
    ours = _paths_of(arguments)

    def is_dead(claim: dict[str, Any]) -> bool:
        words = claim["cmd"].split()
        return "--wait-for-lock" in words and not ours.isdisjoint(_paths_of(words))

    reads, writes = claims.get("read", {}), claims.get("write", {})
    living = {
        "read": {
            p: kept for p, all_ in reads.items() if (kept := [c for c in all_ if not is_dead(c)])
        },
        "write": {p: claim for p, claim in writes.items() if not is_dead(claim)},
    }
    if living == {"read": reads, "write": writes}:
        return False
    log.info("dropped DVC's claims for a job that has died")
    write_text(path, json.dumps(living))
    return True


def _paths_of(words: list[str]) -> set[str]:
    tables = {f"build/{word.partition('@')[2]}" for word in words if "@" in word}
    uses_data = any(word == "add" or word.startswith("validate@") for word in words)
    return tables | ({"data"} if uses_data else set())
