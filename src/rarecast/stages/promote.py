"""Registers the challenger, and makes it champion only on evidence."""

import logging
import shutil

from rarecast.files import digest
from rarecast.registry.history import PIPELINE, Card, Decision, History
from rarecast.reports.wording import describe_outcome
from rarecast.stages.judging import Judge, is_old, task_hash
from rarecast.stages.mending import copy_version, keep_spare
from rarecast.stages.mirroring import Mirror
from rarecast.store.manifest import Contents
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table
from rarecast.workspace.policy import Policy
from rarecast.workspace.records import now
from rarecast.workspace.settings import TableSettings
from rarecast.workspace.snapshots import tag_version

log = logging.getLogger(__name__)


def promote(table: Table) -> None:
    card, mirror = Card.of(table.challenger), Mirror(table)
    policy = TableSettings.load(table.settings).policy
    while True:
        # A contest may refit a model, and a rollback must not wait for that. If a person has
        # changed the history meanwhile, the challenger is judged again.
        history = History.load(table.history)
        decision = _decision(table, history, policy, card, mirror)
        with locked(table.workspace, f"{table.name}.history"):
            if History.load(table.history) != history:
                continue
            if decision:
                history.record(decision)
                # The promotion is this one write. A kill before it changes nothing that serves;
                # after it, the next run only has the registry left to bring into line.
                history.save(table.history)
            bring_into_line(table, history, mirror)
        break
    last = history.decisions[-1]
    log.info("%s. %s", describe_outcome(last.shown()), last.reason)


def _decision(
    table: Table, history: History, policy: Policy, card: Card, mirror: Mirror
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
            _keep(table, History.load(table.history), card, mirror, decision)
        Judge(table, history, policy, card).decide(decision)
    return decision


def bring_into_line(table: Table, history: History, mirror: Mirror) -> None:
    """The copies follow the history. A withdrawn model goes, as it holds rows."""
    for version in (version for version in history.withdrawn if version != history.champion):
        shutil.rmtree(table.model(version), ignore_errors=True)
    keep_spare(table, history.champion)
    mirror.follow(history)


def _is_due(history: History, card: Card, terms: str) -> bool:
    """A challenger is judged once, unless the terms change while it is still a challenger."""
    judged = [decision for decision in history.decisions if decision.actor == PIPELINE]
    if not judged or judged[-1].challenger != card.identity:
        return True
    last = judged[-1]
    return last.terms != terms and last.version is not None and last in history.reign


def _keep(table: Table, history: History, card: Card, mirror: Mirror, decision: Decision) -> None:
    """Every version is kept, so that a person can promote one that the pipeline did not."""
    versions = {d.challenger: d.version for d in history.decisions if d.version is not None}
    version = versions.get(card.identity) or mirror.number(history, card)
    # Dated after any alert that numbering has raised, so that the registry later catches up on it.
    decision.version, decision.outcome, decision.decided_at = version, "refused", now()
    decision.auprc = card.evaluation["overall"]["auprc"]
    decision.files = Contents.load(table.contents).hashes
    # A version that has served is never rewritten: a fit on a GPU would not repeat it.
    if not any(d.promoted and d.version == version for d in history.decisions):
        # A run that was cut off may have left another challenger under this number.
        shutil.rmtree(table.model(version), ignore_errors=True)
        copy_version(table.challenger, table.model(version))
        tag_version(table, version, card.training_hash)
