"""`rarecast up`. Not `airflow standalone`, whose log servers listen on every interface."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPConnection, HTTPException

import psutil
from filelock import FileLock, Timeout

from rarecast.airflow.home import HOST, USER, Home
from rarecast.errors import RarecastError, SettingsError
from rarecast.workspace.paths import Workspace

_SERVICES = {
    "api-server": ["--host", HOST],
    "scheduler": ["--skip-serve-logs"],
    "dag-processor": [],
    "triggerer": ["--skip-serve-logs"],
}
# Every process that descends from here has this, even once its parent has died.
_MARK = "RARECAST_UP"
_SECONDS_TO_START, _SECONDS_TO_STOP = 300, 10
_MOST_LOG_BYTES = 50 << 20
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def serve(workspace: Workspace, port: int, say: Callable[[str], None]) -> None:
    home = Home(workspace, port)
    try:
        lock = FileLock(workspace.store / "locks" / "up.lock", timeout=0).acquire()
    except Timeout:
        raise SettingsError("`rarecast up` is running in this workspace already.") from None
    with lock:
        _stop_all(home)  # what a `kill -9` left
        _require_free(port)
        for number in _STOP_SIGNALS:
            # Under nohup, closing the terminal is meant to change nothing.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, signal.default_int_handler)
        try:
            with suppress(KeyboardInterrupt):
                _run(home, say)
        finally:
            for number in _STOP_SIGNALS:
                signal.signal(number, signal.SIG_IGN)
            _stop_all(home)
    say("Airflow has stopped.")


def _run(home: Home, say: Callable[[str], None]) -> None:
    say("Starting Airflow, which takes about half a minute.")
    password = home.prepare()
    services = {name: _start(home, name) for name in _SERVICES}
    deadline = time.monotonic() + _SECONDS_TO_START
    while not _is_healthy(home.port):
        _require_alive(home, services)
        if time.monotonic() > deadline:
            raise RarecastError(f"Airflow did not start. See the logs in {home.log('').parent}.")
    say(
        f"Airflow is at {home.address}\n  user      {USER}\n  password  {password}\n"
        "Files dropped into inbox/<table>/ are taken in by the watch DAGs. Ctrl-C stops everything."
    )
    while True:
        _require_alive(home, services)
        for log in map(home.log, services):
            if log.exists() and log.stat().st_size > _MOST_LOG_BYTES:
                os.truncate(log, 0)


def _start(home: Home, name: str) -> subprocess.Popen[bytes]:
    # Airflow renames its processes, which without SPT_NOENV overwrites their environment.
    environment = home.environment | {_MARK: str(home.folder), "SPT_NOENV": "1"}
    with home.log(name).open("a") as log:
        return subprocess.Popen(
            [sys.executable, "-m", "airflow", name, *_SERVICES[name]],
            cwd=home.folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def _require_alive(home: Home, services: dict[str, subprocess.Popen[bytes]]) -> None:
    time.sleep(0.5)
    for name, process in services.items():
        if process.poll() is not None:
            raise RarecastError(
                f"Airflow's {name} has stopped, so the rest did. See {home.log(name)}."
            )


def _require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise SettingsError(
            f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. Give another --port."
        ) from None


def _is_healthy(port: int) -> bool:
    connection = HTTPConnection(HOST, port, timeout=5)
    try:
        connection.request("GET", "/api/v2/monitor/health")
        parts = json.load(connection.getresponse())
        names = ("metadatabase", "scheduler", "dag_processor", "triggerer")
        return all(parts[name]["status"] == "healthy" for name in names)
    except OSError, HTTPException, ValueError, KeyError:
        return False
    finally:
        connection.close()


def _stop_all(home: Home) -> None:
    """A stage that is cut off loses nothing, and the next run finishes its work."""
    for end in (psutil.Process.terminate, psutil.Process.kill):
        ours = [
            process
            for process in psutil.process_iter(["environ"])
            if (process.info["environ"] or {}).get(_MARK) == str(home.folder)
        ]
        for process in ours:
            with suppress(psutil.NoSuchProcess):
                end(process)
        psutil.wait_procs(ours, timeout=_SECONDS_TO_STOP)
