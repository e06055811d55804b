"""Calls to DVC and git, in the environment that rarecast itself runs in."""

import atexit
import gc
import os
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from rarecast.errors import RarecastError, SettingsError, safe_to_quote
from rarecast.files import read_json, write_json
from rarecast.workspace.paths import Workspace

TELEMETRY_OFF = {
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
}
GIT_AUTHOR = ("-c", "user.name=rarecast", "-c", "user.email=")
RUNNER = "RARECAST_RUNNER"
_FAULT_FILE = "RARECAST_FAULT_FILE"


class StageError(RarecastError):
    """A stage has failed, and has said why."""


class UnexplainedError(StageError):
    """DVC itself has failed, or a stage was killed."""


def dvc(workspace: Workspace, *arguments: str, limit: timedelta | None = None) -> None:
    """The caller holds the locks that keep rarecast's other jobs from the same paths."""
    command = ["rarecast.workspace.dvc", "--wait-for-lock", *arguments]
    try:
        _run(workspace, f"dvc {arguments[0]}", command, limit)
    except UnexplainedError:
        from rarecast.workspace.dvc_repair import repair_dvc

        if not repair_dvc(workspace, command[1:]):
            raise
        _run(workspace, f"dvc {arguments[0]}", command, limit)


def own_command(workspace: Workspace, *arguments: str, limit: timedelta | None = None) -> None:
    _run(workspace, f"rarecast {' '.join(arguments)}", ["rarecast", *arguments], limit)


def collect_garbage_seldom() -> None:
    """Or a third of a small job goes on the libraries' objects, as they load and at exit."""
    gc.set_threshold(50_000, 20, 100)
    # CUDA builds of torch may load Triton, which prints a page of "leaks" if it is not collected.
    atexit.register(lambda: None if "triton" in sys.modules else gc.freeze())


def tool_settings() -> dict[str, str]:
    search_path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    return TELEMETRY_OFF | {"PATH": search_path}


def _run(workspace: Workspace, name: str, module: list[str], limit: timedelta | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        fault = Path(scratch) / "fault.json"
        ours = {_FAULT_FILE: str(fault), RUNNER: str(os.getpid())}
        environment = os.environ | tool_settings() | ours
        process = subprocess.Popen(
            [sys.executable, "-m", *module], cwd=workspace.root, env=environment
        )
        try:
            if not process.wait(limit.total_seconds() if limit else None):
                return
        except subprocess.TimeoutExpired:
            raise StageError(
                f"`{name}` ran past the table's time_limit, and was stopped. Nothing is lost. If "
                "it had not hung, raise that limit."
            ) from None
        finally:
            if process.poll() is None:
                _end(process)
        if not fault.exists():
            raise UnexplainedError(f"`{name}` failed; the cause is printed above.")
        is_setting, cause = read_json(fault)
        raise (SettingsError if is_setting else StageError)(cause)


def _end(process: subprocess.Popen[bytes]) -> None:
    """With its descendants, since one that hangs would keep its lock."""
    import psutil

    family = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.wait()
    for member in family:
        with suppress(psutil.NoSuchProcess):
            member.kill()


def pass_up(error: Exception) -> None:
    """DVC has one exit code for all failures, and only some are worth a retry."""
    if path := os.environ.get(_FAULT_FILE):
        cause = safe_to_quote(error) or f"A stage raised {type(error).__name__}; see its log."
        with suppress(OSError):
            write_json(Path(path), [isinstance(error, SettingsError), cause])


def git(workspace: Workspace, *arguments: str, **settings: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            ["git", *arguments],
            cwd=workspace.root,
            env=os.environ | settings,
            capture_output=True,
            text=True,
        )
    except FileNotFoundError:
        raise SettingsError("A workspace needs git, which is not on PATH. Install it.") from None


def shared_registry() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI")


def in_experiment() -> bool:
    return "DVC_EXP_NAME" in os.environ
