"""Moves finished files from inbox/ into data/. One that is still being written waits."""

import logging
import time
from pathlib import Path

import psutil

from rarecast.errors import CutShortError, DataError
from rarecast.files import file_digest
from rarecast.workspace.paths import Table, data_files
from rarecast.workspace.receiving import receive

log = logging.getLogger(__name__)

_SECONDS_TO_SETTLE = 2
# After this long, a file that stops in mid-row is taken in, so that its quarantine raises an alert.
SECONDS_TO_FINISH = 15 * 60


def empty_inbox(table: Table) -> None:
    states = {path: _state(path) for path in data_files(table.inbox)}
    if not states:
        return
    youngest = min(map(_age, states))
    time.sleep(min(max(_SECONDS_TO_SETTLE - youngest, 0), _SECONDS_TO_SETTLE))
    in_use = _open_for_writing()
    for source, state in states.items():
        if _state(source) != state or str(source.resolve()) in in_use or _may_go_on(table, source):
            log.info("%s is still being written, and waits", table.shown(source))
            continue
        stored = set(data_files(table.data))
        target = receive(table, source, source.name)
        if file_digest(source) == file_digest(target):
            source.unlink()
            log.info("received %s", table.shown(target))
        elif target not in stored:
            target.unlink()


def _state(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime


def _open_for_writing() -> set[str]:
    """Only this machine's writers, and of those only the ones that this user may see."""
    return {
        file.path
        for process in psutil.process_iter(["open_files"])
        for file in process.info["open_files"] or ()
        if getattr(file, "mode", "w") != "r"
    }


def _may_go_on(table: Table, source: Path) -> bool:
    if _age(source) > SECONDS_TO_FINISH:
        return False
    # pandas is loaded only for a fresh file, and never while Airflow parses the DAGs.
    from rarecast.tables.layout import Layout
    from rarecast.tables.reading import read_cells
    from rarecast.workspace.sources import FileSettings
    from rarecast.workspace.yaml_files import read_yaml

    file = read_yaml(table.settings).get("file") if table.settings.exists() else None
    try:
        read_cells(source, FileSettings.checked(file).layout if file else Layout())
    except DataError as error:
        return isinstance(error, CutShortError)
    return False
