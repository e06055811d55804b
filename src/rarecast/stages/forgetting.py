"""`rarecast forget`: takes one entity out of a table, and out of all that was made from it.

The ledger and the history are marked first, and every later step can be run again.
"""

import shutil
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from rarecast.errors import SettingsError, counted, listing
from rarecast.files import unfinished_writes
from rarecast.registry.history import CARD, HELD_OUT, Card, History
from rarecast.stages.mirroring import Mirror
from rarecast.stages.redacting import Redaction
from rarecast.stages.running import run_stages, stage_names
from rarecast.store.alerts import changing_alerts
from rarecast.store.manifest import Checked
from rarecast.store.parts import Log, write_parquet
from rarecast.store.scores import ScoreLog
from rarecast.store.seals import unseal
from rarecast.tables.codec import as_text
from rarecast.tables.keys import ID, joint_key
from rarecast.tables.splits import row_hashes
from rarecast.workspace.dvc_cache import DvcCache
from rarecast.workspace.ledger import Ledger
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table, data_files
from rarecast.workspace.receiving import cache_data
from rarecast.workspace.settings import TableSettings
from rarecast.workspace.sources import SideSettings
from rarecast.workspace.tools import shared_registry


@dataclass(frozen=True)
class Forgotten:
    done: list[str]
    elsewhere: list[str]  # what may still hold them


def forget(table: Table, value: str) -> Forgotten:
    workspace, settings = table.workspace, TableSettings.load(table.settings)
    column = settings.entity or (settings.id[0] if len(settings.id) == 1 else None)
    if column is None:
        raise SettingsError(
            f"Nothing says whose a row is. Set entity in {table.shown(table.settings)}."
        )
    run_stages(table, ["validate"])
    sides = {Table(workspace, join.join) for join in settings.joins if column in join.by}
    searches = [Redaction(table, settings, column, value.strip())]
    searches += [Redaction(s, SideSettings.load(s.settings), column, value.strip()) for s in sides]

    for source in (search.source for search in searches):
        with locked(workspace, f"{source.name}.source"):
            _erase_unfinished(source.inbox)
    with locked(workspace, f"{table.name}.run"), locked(workspace, "workspace"):
        with ExitStack() as locks:
            for name in ("learning", "history", "store"):
                locks.enter_context(locked(workspace, f"{table.name}.{name}"))
            done = _erase(table, searches, "entity" if settings.entity else "id")
        cache_data(workspace)
        cache = DvcCache(workspace)
        cache.erase_outputs(table)
        copies = sum(_erase_copies(cache, search) for search in searches)
    done.append(
        f"Erased {counted(copies, 'old file')}, and all past challengers, from DVC's cache."
    )
    run_stages(table, stage_names(workspace))
    return Forgotten(done, _elsewhere(table, searches, cache))


def _erase(table: Table, searches: list[Redaction], role: str) -> list[str]:
    ledgers = [Ledger.load(search.source.ledger) for search in searches]
    for search, ledger in zip(searches, ledgers, strict=True):
        search.search(ledger)
    own, history = searches[0], History.load(table.history)
    learners = _learners(table, history, own, role)
    was_forgotten = ledgers[0].is_forgotten(own.column, pd.Series([own.value], dtype="str"))[0]
    if not (learners or was_forgotten or any(search.rows for search in searches)):
        raise SettingsError(
            f"No file of {table.name} has that {own.column!r}. Spell it as the files do, with any "
            "leading zeros."
        )

    history.withdrawn = sorted({*history.withdrawn, *learners})
    history.save(table.history)
    for search, ledger in zip(searches, ledgers, strict=True):
        ledger.forget(search.column, [search.value])
        ledger.forget(ID, search.ids)
        ledger.save(search.source.ledger)
    _erase_scores(table, own)
    _erase_pages(table, searches)
    _erase_strays(table, history)
    _erase_unfinished(table.data, table.parts, table.scores, table.build, table.reports / "scores")
    for side in (search.source for search in searches[1:]):
        with locked(table.workspace, f"{side.name}.store"):
            _erase_unfinished(side.data, side.parts)
    for path in (table.training, table.augmentation, table.last_race):
        path.unlink(missing_ok=True)
    shutil.rmtree(table.challenger, ignore_errors=True)

    done = []
    for search, ledger in zip(searches, ledgers, strict=True):
        done.append(
            f"Took {counted(search.rows, 'row')} out of {counted(len(search.holdings), 'file')} "
            f"in {table.shown(search.source.data)}/."
        )
        done += search.rewrite(ledger)
    if learners:
        done.append(
            f"Erased the models that learned from them: version {listing(sorted(learners), 20)}."
        )
    return done


def _learners(table: Table, history: History, search: Redaction, role: str) -> set[int]:
    """A kept version knows its rows. Of the others, only their files are on record."""
    holding = {holding.received.arrival.hash for holding in search.holdings}
    theirs = row_hashes(pd.Series([search.value, *search.ids], dtype="str").to_frame())
    learners = set()
    for decision in history.decisions:
        if decision.version is None or decision.version in history.withdrawn:
            continue
        if (path := table.model(decision.version) / HELD_OUT).exists():
            known = pd.read_parquet(path, columns=["entity", "id"])
            learned = known["id"].isin(theirs[1:]).any() or (known[role] == theirs[0]).any()
            if not learned and (known[role].any() or holding.isdisjoint(decision.files)):
                continue
        elif holding.isdisjoint(decision.files):
            continue
        learners.add(decision.version)
    return learners


def _erase_unfinished(*folders: Path) -> None:
    """What a kill left half written. The caller holds the locks of those who write there."""
    for path in (path for folder in folders for path in unfinished_writes(folder)):
        path.unlink()


def _erase_strays(table: Table, history: History) -> None:
    """The copies of models that neither the history nor today's registry would lead to."""
    numbers = {str(decision.version) for decision in history.decisions}
    # A promotion that was cut off has left these.
    strays = [path for path in table.model(0).parent.glob("[0-9]*/") if path.name not in numbers]
    decided = {decision.challenger for decision in history.decisions}
    if undecided := {_identity(folder / CARD) for folder in strays} - {"", *decided}:
        Mirror(table).erase(sorted(undecided))
    for folder in strays:
        shutil.rmtree(folder)
    # The local registry's files outlive a move to a server, and a database that is made anew.
    kept = {d.challenger for d in history.decisions if d.version not in history.withdrawn}
    local = table.workspace.store / "mlflow" / table.name
    cards = local.glob(f"*/artifacts/{CARD}")
    runs = {card.parents[1].name for card in cards if _identity(card) not in {"", *kept}}
    for model in local.glob("models/*/"):
        about = model / "artifacts" / "MLmodel"
        if not about.exists() or any(run.encode() in about.read_bytes() for run in runs):
            shutil.rmtree(model)


def _identity(card: Path) -> str:
    try:
        return Card.model_validate_json(card.read_bytes()).identity
    except OSError, ValueError:
        return ""


def _erase_scores(table: Table, search: Redaction) -> None:
    log = ScoreLog.load(table.score_log)
    kept = {holding.received.arrival.hash: holding.kept for holding in search.holdings}
    unseal(table.scores)
    # Nobody can tell whose rows a damaged file holds.
    for scored in (scored for scored in log.files if scored.damaged):
        (table.scores / scored.stored).unlink(missing_ok=True)
        (table.reports / scored.ranked).unlink(missing_ok=True)
    log.files = log.readable
    for scored in log.files:
        scores = pd.read_parquet(path := table.scores / scored.stored)
        ids = scores[scored.id_keys(len(scored.id))]
        stays = ~joint_key(ids).isin(search.ids) if scored.id else scores["row"] > 0
        if scored.hash in kept:
            stays &= scores["row"].isin(kept[scored.hash])
            scores["row"] = np.searchsorted(kept[scored.hash], scores["row"]) + 1
        elif stays.all():
            continue
        write_parquet(path, scores[stays])
        (table.reports / scored.ranked).unlink(missing_ok=True)
        scored.rows, scored.flagged = int(stays.sum()), int(scores["flag"][stays].sum())
    log.save(table.score_log)


def _erase_pages(table: Table, searches: list[Redaction]) -> None:
    """Drift pages draw the rows. A file that held only theirs leaves without an alert."""
    with changing_alerts(table) as monitoring:
        for alert in monitoring.alerts:
            alert.report = None
        for holding in (holding for search in searches for holding in search.holdings):
            monitoring.held.pop(holding.received.arrival.hash, None)
    shutil.rmtree(table.drift_pages, ignore_errors=True)


def _erase_copies(cache: DvcCache, search: Redaction) -> int:
    ledger = Ledger.load(search.source.ledger)
    beside = {h.received.beside.file for h in search.holdings if h.received.beside}
    return cache.erase_past_files(
        search.source, lambda name, copy: name in beside or search.holds(copy, ledger)
    )


def _elsewhere(table: Table, searches: list[Redaction], cache: DvcCache) -> list[str]:
    column, value = searches[0].column, searches[0].value
    found = []
    for search in searches:
        if search.unreadable:
            folder = table.shown(search.source.data)
            found.append(f"{listing(search.unreadable, 20)} in {folder}/, which cannot be read")
        if waiting := data_files(search.source.inbox):
            found.append(f"{listing(map(table.shown, waiting), 20)}, not yet received")
    for path in sorted(table.settings.parent.glob("*.yaml")):
        other = Table(table.workspace, path.stem)
        with locked(table.workspace, f"{other.name}.store"):
            stored = Log.of(other.parts, Checked.load(other.checked).accepted)
            if (as_text(stored.read({column: "category"})[column]) == value).any():
                found.append(f"the table {other.name}, which has the same {column!r}")
    found += [
        f"the DVC remote {name!r}, until `dvc gc --workspace --cloud` is run"
        for name in cache.remotes
    ]
    if shared_registry():
        found.append("the MLflow server's artifacts, until `mlflow gc` is run there")
    return [*found, "the exports that the files came from, backups, and any file made with -o"]
