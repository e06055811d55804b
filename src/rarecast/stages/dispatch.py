"""Runs one stage. One with nothing new returns here, before any heavy library loads."""

import logging
import time
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import date
from importlib import import_module
from pathlib import Path

from rarecast.errors import SettingsError, suggestion
from rarecast.files import digest, holds_json, marks, write_json
from rarecast.stages import mending
from rarecast.stages.health import Job, record_run
from rarecast.stages.silence import silent_feeds
from rarecast.store.alerts import Monitoring
from rarecast.store.manifest import Checked
from rarecast.workspace.fingerprint import code_fingerprint, library_versions
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table, data_files
from rarecast.workspace.snapshots import note_data_version, take_snapshot
from rarecast.workspace.tools import in_experiment, shared_registry

log = logging.getLogger(__name__)
Hook = Callable[[Table], object]


@dataclass(frozen=True)
class Stateful:
    """A stage that DVC always runs, and what it must look at to know that it is idle."""

    lock: str
    reads: Callable[[Table], Iterable[Path]]
    writes: Callable[[Table], Iterable[Path]]
    context: Hook = lambda table: None
    in_experiments: bool = False
    before: tuple[Hook, ...] = ()  # even if it is idle
    after: tuple[Hook, ...] = ()
    finishes: Job | None = None  # even if it is idle


def _with_sides(table: Table) -> list[Table]:
    return [table, *table.sides()]


def _registry_state(table: Table) -> object:
    """While it is away, no run is idle. The day counts because a champion grows old."""
    is_away = Monitoring.load(table.monitoring).unresolved("registry")
    where = shared_registry() or table.workspace.registry.exists()
    return [where, str(date.today()), time.time() if is_away else 0]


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
        before=(mending.mend_parts,),
        after=(mending.seal_parts, note_data_version),
    ),
    "features": Stateful(
        "store",
        reads=lambda t: [t.ledger, *(s.checked for s in _with_sides(t))],
        writes=lambda t: [t.contents, t.training, t.recipe],
        context=lambda t: library_versions(),
        in_experiments=True,
        after=(take_snapshot,),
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
        context=_registry_state,
        # The watch runs `score` too, so that stage cannot show that a night has passed.
        finishes="nightly",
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
        before=(mending.note_damaged_scores,),
        after=(mending.seal_scores,),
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

    if not rules.in_experiments:
        mending.mend_champion(table)
    with locked(table.workspace, f"{table.name}.{rules.lock}"):
        for hook in rules.before:
            hook(table)
        # Taken before the work, so that a file which arrives during it is new to the next run.
        inputs = marks(rules.reads(table))

        def stamp() -> dict[str, str]:
            state = [inputs, marks(rules.writes(table)), rules.context(table), code_fingerprint()]
            return {"stamp": digest(state)}

        if holds_json(note, stamp()):
            log.info("nothing new")
        else:
            with mending.blaming_decay(table) if rules.lock == "store" else nullcontext():
                _work(stage, table)
            for hook in rules.after:
                hook(table)
            write_json(note, stamp())
    if rules.finishes:
        record_run(table, rules.finishes)


def upgrade_store(table: Table) -> None:
    """The parts of format 1 lack keys, and are made again from data/ before they are read."""
    if table.checked.exists() and not Checked.load(table.checked).rules:
        for stage in ("validate", "features"):
            run_stage(stage, table)


def _work(stage: str, table: Table) -> None:
    getattr(import_module(f"rarecast.stages.{stage}"), stage)(table)
