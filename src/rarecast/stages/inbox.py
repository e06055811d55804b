"""Moves finished files from inbox/ into data/. One that is still being written waits."""

import logging
import time
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from rarecast.errors import CutShortError, DataError
from rarecast.files import file_digest
from rarecast.workspace.file_names import labels_name
from rarecast.workspace.paths import Table, data_files
from rarecast.workspace.receiving import receive

if TYPE_CHECKING:
    from rarecast.workspace.sources import FileSettings

log = logging.getLogger(__name__)

_SECONDS_TO_SETTLE = 2
# After this long, a file that stops in mid-row is taken in, so that its quarantine raises an alert.
SECONDS_TO_FINISH = 15 * 60


def empty_inbox(table: Table, cutoff: datetime | None = None) -> None:
    states = {path: _state(path) for path in data_files(table.inbox)}
    if not states:
        return
    youngest = min(map(_age, states))
    time.sleep(min(max(_SECONDS_TO_SETTLE - youngest, 0), _SECONDS_TO_SETTLE))
    in_use, file = _open_for_writing(), _file_settings(table)
    waiting = {
        source
        for source, state in states.items()
        if _state(source) != state or str(source.resolve()) in in_use or _may_go_on(source, file)
    }
    if cutoff:
        # A copy may keep an old time stamp, but not an old time of its last change.
        waiting |= {s for s in states.keys() - waiting if s.stat().st_ctime > cutoff.timestamp()}
    pairs = file.labels_among(states)
    label_files = set(pairs.values())
    for source in (source for source in states if source not in label_files):
        if not waiting.isdisjoint((source, labels := pairs.get(source))):
            log.info("%s is still being written or came too late, and waits", table.shown(source))
        elif not _move(table, source, labels):
            log.info("%s changed as it was copied, and waits", table.shown(source))


def _move(table: Table, source: Path, labels: Path | None) -> bool:
    """A file's labels take its new name with them, and neither leaves before both are copied."""
    stored = set(data_files(table.data))
    copies = {source: receive(table, source, source.name)}
    if labels:
        copies[labels] = receive(table, labels, labels_name(copies[source], labels))
    if any(file_digest(original) != file_digest(copy) for original, copy in copies.items()):
        for copy in set(copies.values()) - stored:
            copy.unlink()
        return False
    for original, copy in copies.items():
        original.unlink()
        log.info("received %s", table.shown(copy))
    return True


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


def _file_settings(table: Table) -> FileSettings:
    # pandas is loaded only when there is a file, and never while Airflow parses the DAGs.
    from rarecast.workspace.sources import FileSettings
    from rarecast.workspace.yaml_files import read_yaml

    file = read_yaml(table.settings).get("file") if table.settings.exists() else None
    return FileSettings.checked(file or {})


def _may_go_on(source: Path, file: FileSettings) -> bool:
    if _age(source) > SECONDS_TO_FINISH:
        return False
    from rarecast.tables.streaming import read_in_pieces

    try:
        for _ in read_in_pieces(source, file.layout, limited=True):
            pass
    except DataError as error:
        return isinstance(error, CutShortError)
    return False
