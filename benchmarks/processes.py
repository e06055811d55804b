"""Runs a command, and says what it cost."""

import os
import socket
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

SCRIPTS = Path(sysconfig.get_path("scripts"))
ONE_THREAD = {f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "MKL", "OPENBLAS")}


class Cost(NamedTuple):
    cpu: float  # seconds, of all its processes
    wall: float
    gib: float  # the peak of the largest, which is never under that of the caller


def run(folder, program, *arguments, until=None, **environment):
    """A server is ended once it has printed the text `until`."""
    started = time.perf_counter()
    with tempfile.NamedTemporaryFile() as output:
        printed = Path(output.name)
        child = subprocess.Popen(
            [SCRIPTS / program, *map(str, arguments)],
            cwd=folder,
            env=os.environ | environment,
            stdout=output,
            stderr=output,
        )
        while not (ended := os.wait4(child.pid, os.WNOHANG if until else 0))[0]:
            time.sleep(0.1)
            if until in printed.read_text():
                child.terminate()
                until = None
        _, child.returncode, usage = ended
        if child.returncode:
            raise SystemExit(printed.read_text())
    cpu = usage.ru_utime + usage.ru_stime
    return Cost(cpu, time.perf_counter() - started, usage.ru_maxrss / 2**20)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
