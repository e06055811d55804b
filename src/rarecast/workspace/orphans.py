"""A stage ends with the job that started it. Left running, it would write over the rerun."""

import os
import re
import sys
import threading
import time
from contextlib import suppress

import psutil

from rarecast.workspace.tools import RUNNER

_SECONDS_BETWEEN_LOOKS = 0.2
_DVC = re.compile(r"(^|/|workspace\.)dvc$")


def end_with_callers() -> None:
    """Those are DVC, and the `rarecast run` or Airflow task that called it or this."""
    callers: list[psutil.Process] = []
    with suppress(psutil.Error):
        ancestors = psutil.Process().parents()
        callers += [one for one in ancestors if str(one.pid) == os.environ.get(RUNNER)]
        if RUNNER in os.environ and not callers:
            sys.exit("The job that asked for this stage has died.")
        # DVC starts a stage through a shell, which may or may not have stayed.
        callers += [one for one in ancestors[:2] if any(map(_DVC.search, one.cmdline()[:3]))]
    if callers:
        end_with(callers)


def end_with(callers: list[psutil.Process]) -> None:
    threading.Thread(target=_watch, args=(callers,), daemon=True).start()


def _watch(callers: list[psutil.Process]) -> None:
    with suppress(psutil.NoSuchProcess):
        while all(one.is_running() and one.status() != psutil.STATUS_ZOMBIE for one in callers):
            time.sleep(_SECONDS_BETWEEN_LOOKS)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            child.kill()
    os._exit(1)
