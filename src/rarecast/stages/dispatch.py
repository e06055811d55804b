"""Runs one stage. One with nothing new returns here, before any heavy library loads."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from importlib import import_module
from pathlib import Path

from rarecast.errors import SettingsError, suggestion
from rarecast.files import digest, marks, read_json, write_json
from rarecast.stages.health import record_run
from rarecast.stages.silence import silent_feeds
from rarecast.store.alerts import Monitoring
from rarecast.workspace.fingerprint import code_fingerprint, library_versions
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table, data_files
from rarecast.workspace.tools import in_experiment, shared_registry

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stateful:
    """A stage that DVC always runs, and what it must look at to know that it is idle."""

    lock: str
    reads: Callable[[Table], Iterable[Path]]
    writes: Callable[[Table], Iterable[Path]]
    context: Callable[[Table], object] = lambda table: None
    in_experiments: bool = False


def _with_sides(table: Table) -> list[Table]:
    return [table, *table.sides()]


_PURE = ("augment", "train")
_STATEFUL = {
    "validate": Stateful(
        "store",
        reads=lambda t: [t.settings, *(p for s in _with_sides(t) for p in data_files(s.data))],
        # A side table's settings are drafted here.
        writes=lambda t: [
            path
            for s in _with_sides(t)
            for path in (s.settings, s.ledger, s.checked, *data_files(s.parts))
        ],
        in_experiments=True,
    ),
    "features": Stateful(
        "store",
        reads=lambda t: [t.ledger, *(s.checked for s in _with_sides(t))],
        writes=lambda t: [t.contents, t.training, t.recipe],
        context=lambda t: library_versions(),
        in_experiments=True,
    ),
    "tally": Stateful(
        "store", reads=lambda t: [t.ledger, t.checked], writes=lambda t: [t.contents]
    ),
    "monitor": Stateful(
        "store",
        reads=lambda t: [s.checked for s in _with_sides(t)],
        writes=lambda t: data_files(t.drift_pages),
        # Others write the alerts too, which is no reason to run.
        context=lambda t: [len(Monitoring.load(t.monitoring).held), silent_feeds(t)],
    ),
    "promote": Stateful(
        "learning",
        reads=lambda t: [t.settings, *data_files(t.challenger)],
        writes=lambda t: [t.history],
        # The day, because a champion grows old with nothing else changing.
        context=lambda t: [shared_registry() or t.workspace.registry.exists(), str(date.today())],
    ),
    "score": Stateful(
        "store",
        reads=lambda t: [t.checked, t.contents, t.history],
        writes=lambda t: [
            t.monitoring,
            t.performance,
            *data_files(t.scores),
            *data_files(t.reports),
        ],
        context=lambda t: t.workspace.index.exists(),
    ),
}


def run_stage(stage: str, table: Table) -> None:
    if stage in _PURE:
        with locked(table.workspace, f"{table.name}.learning"):
            _work(stage, table)
        return
    if stage not in _STATEFUL:
        raise SettingsError(
            f"There is no stage {stage!r}. {suggestion(stage, [*_STATEFUL, *_PURE])}"
        )

    rules, note = _STATEFUL[stage], table.build / f"{stage}.json"
    if in_experiment() and not rules.in_experiments:
        log.info("skipped: an experiment promotes nothing and writes no history")
        write_json(note, {"stamp": None})
        return

    with locked(table.workspace, f"{table.name}.{rules.lock}"):
        # Taken before the work, so that a file which arrives during it is new to the next run.
        inputs = marks(rules.reads(table))

        def stamp() -> dict[str, str]:
            state = [inputs, marks(rules.writes(table)), rules.context(table), code_fingerprint()]
            return {"stamp": digest(state)}

        if note.exists() and read_json(note) == stamp():
            log.info("nothing new")
        else:
            _work(stage, table)
            write_json(note, stamp())
    if stage == "promote":
        record_run(table, "nightly")


def upgrade_store(table: Table) -> None:
    """The parts of format 1 lack keys, and are made again from data/ before they are read."""
    if table.checked.exists() and not read_json(table.checked).get("rules"):
        for stage in ("validate", "features"):
            run_stage(stage, table)


def _work(stage: str, table: Table) -> None:
    getattr(import_module(f"rarecast.stages.{stage}"), stage)(table)
