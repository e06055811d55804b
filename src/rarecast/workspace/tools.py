"""Calls to DVC and git, in the environment that rarecast itself runs in."""

import os
import subprocess
import sys
import sysconfig

from rarecast.errors import RarecastError, SettingsError
from rarecast.workspace.paths import Workspace

TELEMETRY_OFF = {
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
}


class StageError(RarecastError):
    """A stage has failed, and has said why."""


def dvc(workspace: Workspace, *arguments: str) -> None:
    search_path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    command = [sys.executable, "-m", "dvc", "--wait-for-lock", *arguments]
    environment = os.environ | TELEMETRY_OFF | {"PATH": search_path}
    if subprocess.run(command, cwd=workspace.root, env=environment).returncode:
        raise StageError(f"`dvc {arguments[0]}` failed; the cause is printed above.")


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
