"""Registers the challenger, and makes it champion only on evidence."""

import logging
import shutil

from rarecast.files import copy_file
from rarecast.registry.history import MODEL, Card, Decision, History
from rarecast.registry.mlflow_registry import Registry
from rarecast.reports.wording import describe_chance
from rarecast.store.manifest import Contents
from rarecast.workspace.paths import Table, data_files
from rarecast.workspace.records import now
from rarecast.workspace.settings import Definition

log = logging.getLogger(__name__)


def promote(table: Table) -> None:
    history, card, registry = (
        History.load(table.history),
        Card.of(table.challenger),
        Registry(table),
    )
    if not history.decisions or history.decisions[-1].challenger != card.identity:
        decision = _decide(table, history, card, registry)
        if decision.promoted and decision.version is not None:
            for path in data_files(table.challenger):
                copy_file(path, table.model(decision.version) / path.relative_to(table.challenger))
            history.champion = decision.version
        elif history.champion in history.withdrawn:
            history.champion = None
        history.decisions.append(decision)
        # The promotion is this one write. A kill before it changes nothing that serves; after
        # it, the next run only has the alias left to move.
        history.save(table.history)

    if history.withdrawn:
        _erase_withdrawn(table, history, registry)
    if history.champion is not None:
        champion = table.model(history.champion)
        registry.reconcile(history.champion, champion / MODEL, Card.of(champion))
    decision = history.decisions[-1]
    outcome = f"version {decision.version} promoted" if decision.promoted else "nothing promoted"
    log.info("%s. %s", outcome, decision.reason)


def _erase_withdrawn(table: Table, history: History, registry: Registry) -> None:
    """A model holds rows: support vectors, and hashes of all that it learned from."""
    gone = [version for version in history.withdrawn if version != history.champion]
    registry.erase([d.challenger for d in history.decisions if d.version in gone])
    for version in gone:
        shutil.rmtree(table.model(version), ignore_errors=True)


def _decide(table: Table, history: History, card: Card, registry: Registry) -> Decision:
    decision = Decision(
        challenger=card.identity, version=None, promoted=False, reason="", decided_at=now()
    )
    if card.untrained:
        decision.reason = card.untrained
        return decision

    versions = {d.challenger: d.version for d in history.decisions if d.version is not None}
    decision.version = versions.get(card.identity) or registry.register(
        table.challenger / MODEL, card, after=max(versions.values(), default=0)
    )
    decision.auprc = card.evaluation["overall"]["auprc"]
    decision.files = Contents.load(table.contents).hashes
    if history.champion is None:
        decision.promoted, decision.reason = _first_model_test(card)
    elif history.champion in history.withdrawn:
        decision.promoted, reason = _first_model_test(card)
        decision.reason = (
            f"Version {history.champion} learned from someone who has been forgotten, so it no "
            f"longer serves, and this is tested as a first model. {reason}"
        )
    elif history.champion == decision.version:
        decision.reason = "The rows and settings are again the champion's own."
    elif _task(card) != _task(Card.of(table.model(history.champion))):
        decision.promoted, reason = _first_model_test(card)
        decision.reason = (
            f"The label or columns changed, so it is tested as a first model. {reason}"
        )
        if not decision.promoted:
            decision.reason += (
                f" Version {history.champion} still serves, but its figure was measured before "
                "the change and no longer counts."
            )
    else:
        # Only this needs torch, which a first promotion is spared.
        from rarecast.stages.contest import contest

        decision.promoted, decision.reason = contest(table, card, history.champion)
    return decision


def _first_model_test(card: Card) -> tuple[bool, str]:
    return card.evaluation["beats_chance"], describe_chance(card.evaluation)


def _task(card: Card) -> object:
    return Definition.model_validate(card.recipe["settings"]).task
