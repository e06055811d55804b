"""Calls to DVC and git, in the environment that rarecast itself runs in."""

import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from rarecast.errors import RarecastError, SettingsError
from rarecast.files import read_json, write_json
from rarecast.workspace.paths import Workspace

TELEMETRY_OFF = {
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
}
RUNNER = "RARECAST_RUNNER"
_FAULT_FILE = "RARECAST_FAULT_FILE"


class StageError(RarecastError):
    """A stage has failed, and has said why."""


def dvc(workspace: Workspace, *arguments: str) -> None:
    _run(workspace, f"dvc {arguments[0]}", ["dvc", "--wait-for-lock", *arguments])


def own_command(workspace: Workspace, *arguments: str) -> None:
    _run(workspace, f"rarecast {' '.join(arguments)}", ["rarecast", *arguments])


def tool_settings() -> dict[str, str]:
    search_path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    return TELEMETRY_OFF | {"PATH": search_path}


def _run(workspace: Workspace, name: str, module: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        fault = Path(scratch) / "fault.json"
        ours = {_FAULT_FILE: str(fault), RUNNER: str(os.getpid())}
        environment = os.environ | tool_settings() | ours
        command = [sys.executable, "-m", *module]
        if not subprocess.run(command, cwd=workspace.root, env=environment).returncode:
            return
        if not fault.exists():
            raise StageError(f"`{name}` failed; the cause is printed above.")
        is_setting, cause = read_json(fault)
        raise (SettingsError if is_setting else StageError)(cause)


def pass_up(error: BaseException) -> None:
    """DVC has one exit code for all failures, and only some are worth a retry."""
    if path := os.environ.get(_FAULT_FILE):
        # Another library's message could quote a cell.
        is_ours = isinstance(error, RarecastError | OSError)
        cause = str(error) if is_ours else f"A stage raised {type(error).__name__}; see its log."
        write_json(Path(path), [isinstance(error, SettingsError), cause])


def git(workspace: Workspace, *arguments: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            ["git", *arguments], cwd=workspace.root, capture_output=True, text=True
        )
    except FileNotFoundError:
        raise SettingsError("A workspace needs git, which is not on PATH. Install it.") from None


def shared_registry() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI")


def in_experiment() -> bool:
    return "DVC_EXP_NAME" in os.environ
