"""Puts damaged files right where a copy or their source allows, and raises an alert where not."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rarecast.errors import DamageError, RarecastError, counted, listing
from rarecast.files import copy_file
from rarecast.registry.history import History
from rarecast.store.alerts import keep_alert
from rarecast.store.scores import ScoreLog
from rarecast.store.seals import damaged, is_sealed, seal, unseal
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table, data_files

log = logging.getLogger(__name__)


def seal_parts(table: Table) -> None:
    """Its side tables' too. The caller holds the table's store lock."""
    seal(table.parts, forget_missing=True)
    for side in table.sides():
        with locked(table.workspace, f"{side.name}.store"):
            seal(side.parts, forget_missing=True)


def seal_scores(table: Table) -> None:
    seal(table.scores, "*.parquet")


def mend_parts(table: Table, thorough: bool = False) -> bool:
    """Its side tables' too. The caller holds the table's store lock."""
    found = _discard_damaged_parts(table, thorough)
    for side in table.sides():
        with locked(table.workspace, f"{side.name}.store"):
            found |= _discard_damaged_parts(side, thorough)
    return found


def _discard_damaged_parts(source: Table, thorough: bool = False) -> bool:
    """The validate stage then reads their files again."""
    if not (broken := damaged(source.parts, thorough)):
        return False
    for path in (path for name in broken if (path := source.parts / name).exists()):
        log.info("%s is damaged, and will be made again from data/", source.shown(path))
        path.unlink()
    unseal(source.parts, broken)
    return True


def note_damaged_scores(table: Table, thorough: bool = False) -> None:
    """They are set aside, so that new rows are still scored. The caller holds the store's lock."""
    done, message = ScoreLog.load(table.score_log), None
    known = [entry for entry in done.files if entry.damaged]
    broken = set(damaged(table.scores, thorough or bool(known)))
    if lost := [entry for entry in done.files if entry.stored in broken]:
        message = (
            f"The stored scores of {listing(entry.file for entry in lost)} are damaged, and `why` "
            f"cannot show them. Restore {listing((e.stored for e in lost), 3)} in "
            f"{table.shown(table.scores)}/ from a backup, or run `rarecast rescore` on each file."
        )
    if lost != known:
        for entry in done.files:
            entry.damaged = entry.stored in broken
        done.save(table.score_log)
    keep_alert(table, "damage", "scores", message)


@contextmanager
def blaming_decay(table: Table) -> Iterator[None]:
    """A part can decay with no trace in its time stamps, and shows only when it is read."""
    try:
        yield
    except RarecastError:
        raise
    except OSError, ValueError:
        if mend_parts(table, thorough=True):
            raise DamageError(
                "Some stored rows were damaged. Run it again, and they are read anew from data/."
            ) from None
        note_damaged_scores(table, thorough=True)
        raise


def mend_champion(table: Table, thorough: bool = False) -> None:
    """From its spare copy. It takes no lock unless something is wrong."""
    if (version := History.load(table.history).champion) is None:
        return
    folder, spare = table.model(version), table.spare(version)
    if folder.is_dir() and not damaged(folder, thorough):
        return
    with locked(table.workspace, f"{table.name}.history"):
        if History.load(table.history).champion != version:
            return
        if not is_sealed(spare) or damaged(spare, thorough=True):
            raise DamageError(
                f"The files of version {version} are damaged, and so is their spare copy. Restore "
                f"{table.shown(folder)} from a backup, or run `rarecast rollback {table.name}`."
            )
        count = len(damaged(folder, thorough=True)) or len(data_files(spare))
        copy_version(spare, folder)
        log.info("restored %s of version %d from its spare copy", counted(count, "file"), version)


def keep_spare(table: Table, champion: int | None) -> None:
    """The caller holds the history's lock."""
    spare = table.spare(champion or 0)
    for old in (old for old in spare.parent.glob("*") if old != spare):
        shutil.rmtree(old)
    if champion is not None and (not is_sealed(spare) or damaged(spare, thorough=True)):
        seal(folder := table.model(champion))
        if not damaged(folder, thorough=True):
            copy_version(folder, spare)


def copy_version(source: Path, target: Path) -> None:
    unseal(target)
    for path in data_files(source):
        copy_file(path, target / path.relative_to(source))
    seal(target)
