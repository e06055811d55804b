"""The registry as a mirror of the history. While it is away, nights go on, with an alert."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from rarecast.registry.history import CARD, MODEL, Card, History
from rarecast.registry.mlflow_registry import FAULTS, Registry
from rarecast.store.alerts import Monitoring, keep_alert
from rarecast.workspace.paths import Table
from rarecast.workspace.tools import shared_registry


class Mirror:
    def __init__(self, table: Table) -> None:
        self._table, self._is_away = table, False

    @cached_property
    def _registry(self) -> Registry:
        return Registry(self._table)

    def number(self, history: History, card: Card) -> int:
        """The challenger's version: the registry's next, or the history's."""
        last = max((decision.version or 0 for decision in history.decisions), default=0)
        with self._trying():
            if not self._is_away:
                # They go first, or the challenger would take one of their numbers.
                self._register_missed(history)
                return self._registry.register(self._table.challenger / MODEL, card, after=last)
        return last + 1

    def follow(self, history: History) -> None:
        if self._is_away:
            return
        with self._trying():
            gone = set(history.withdrawn) - {history.champion}
            if identities := [d.challenger for d in history.decisions if d.version in gone]:
                self._registry.erase(identities)
            self._register_missed(history)
            if (crowning := history.crowning) and history.champion not in history.withdrawn:
                self._registry.point_alias(crowning.version, crowning.challenger)
            for decision in history.decisions[-1:]:
                self._registry.note(decision)
            keep_alert(self._table, "registry", "", None)

    def erase(self, identities: list[str]) -> None:
        with self._trying():
            self._registry.erase(identities)

    def _register_missed(self, history: History) -> None:
        """A new registry gets every version that has served; one that was away, what it missed."""
        outages = Monitoring.load(self._table.monitoring).unresolved("registry")
        wanted = {
            decision.version: decision
            for decision in history.decisions
            if decision.version
            and decision.version not in history.withdrawn
            and (decision.promoted or any(decision.decided_at >= a.raised_at for a in outages))
        }
        known = self._registry.identities()
        for version, decision in sorted(wanted.items()):
            folder = self._table.model(version)
            if decision.challenger not in known and (folder / CARD).exists():
                self._registry.register(folder / MODEL, Card.of(folder), after=version - 1)
                self._registry.note(decision)

    @contextmanager
    def _trying(self) -> Iterator[None]:
        try:
            yield
        except FAULTS as error:
            self._is_away = True
            remedy = (
                "Check the server at MLFLOW_TRACKING_URI, and the login"
                if shared_registry()
                else "If the disk has room, move store/mlflow.db away, and a new one is made"
            )
            # Its own message may hold the server's address, with a password.
            message = (
                f"The registry cannot be used ({type(error).__name__}), so its champion may be out "
                f"of date. Training and scoring go on. {remedy}; the next night catches up."
            )
            keep_alert(self._table, "registry", "", message)
