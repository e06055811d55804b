"""Registers the challenger, and makes it champion only on evidence."""

import logging
import shutil

from rarecast.files import copy_file, digest
from rarecast.registry.history import MODEL, PIPELINE, Card, Decision, History
from rarecast.registry.mlflow_registry import Registry
from rarecast.reports.wording import describe_outcome
from rarecast.stages.judging import Judge, is_old, task_hash
from rarecast.store.manifest import Contents
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table, data_files
from rarecast.workspace.policy import Policy
from rarecast.workspace.settings import TableSettings

log = logging.getLogger(__name__)


def promote(table: Table) -> None:
    card, registry = Card.of(table.challenger), Registry(table)
    policy = TableSettings.load(table.settings).policy
    while True:
        # A contest may refit a model, and a rollback must not wait for that. If a person has
        # changed the history meanwhile, the challenger is judged again.
        history = History.load(table.history)
        decision = _decision(table, history, policy, card, registry)
        with locked(table.workspace, f"{table.name}.history"):
            if History.load(table.history) != history:
                continue
            if decision:
                history.record(decision)
                # The promotion is this one write. A kill before it changes nothing that serves;
                # after it, the next run only has the registry left to bring into line.
                history.save(table.history)
            bring_into_line(table, history, registry)
        break
    last = history.decisions[-1]
    log.info("%s. %s", describe_outcome(last.shown()), last.reason)


def _decision(
    table: Table, history: History, policy: Policy, card: Card, registry: Registry
) -> Decision | None:
    terms = digest([policy.model_dump(), is_old(history, policy)])
    if not _is_due(history, card, terms):
        return None
    decision = Decision(
        challenger=card.identity,
        version=None,
        outcome="undecided",
        reason=card.untrained or "",
        terms=terms,
        task=task_hash(card),
    )
    if not card.untrained:
        with locked(table.workspace, f"{table.name}.history"):
            _keep(table, History.load(table.history), card, registry, decision)
        Judge(table, history, policy, card).decide(decision)
    return decision


def bring_into_line(table: Table, history: History, registry: Registry) -> None:
    """The registry follows the history. A withdrawn model goes, as it holds rows."""
    if gone := [version for version in history.withdrawn if version != history.champion]:
        registry.erase([d.challenger for d in history.decisions if d.version in gone])
        for version in gone:
            shutil.rmtree(table.model(version), ignore_errors=True)
    _point_alias(table, history, registry)
    registry.note(history.decisions[-1])


def _point_alias(table: Table, history: History, registry: Registry) -> None:
    if history.champion is not None:
        champion = table.model(history.champion)
        registry.reconcile(history.champion, champion / MODEL, Card.of(champion))


def _is_due(history: History, card: Card, terms: str) -> bool:
    """A challenger is judged once, unless the terms change while it is still a challenger."""
    judged = [decision for decision in history.decisions if decision.actor == PIPELINE]
    if not judged or judged[-1].challenger != card.identity:
        return True
    last = judged[-1]
    return last.terms != terms and last.version is not None and last in history.reign


def _keep(
    table: Table, history: History, card: Card, registry: Registry, decision: Decision
) -> None:
    """Every version is kept, so that a person can promote one that the pipeline did not."""
    # A new registry numbers from 1, so the champion goes first.
    _point_alias(table, history, registry)
    versions = {d.challenger: d.version for d in history.decisions if d.version is not None}
    decision.version = versions.get(card.identity) or registry.register(
        table.challenger / MODEL, card, after=max(versions.values(), default=0)
    )
    decision.outcome, decision.auprc = "refused", card.evaluation["overall"]["auprc"]
    decision.files = Contents.load(table.contents).hashes
    # A version that has served is never rewritten: a fit on a GPU would not repeat it.
    if not any(d.promoted and d.version == decision.version for d in history.decisions):
        for path in data_files(table.challenger):
            copy_file(path, table.model(decision.version) / path.relative_to(table.challenger))
