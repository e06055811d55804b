"""Whether tonight's challenger has earned the champion's place, and why."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta

from rarecast.errors import counted
from rarecast.files import digest
from rarecast.metrics.chance import CHANCE_LEVEL
from rarecast.metrics.contest import FEWEST_EVENTS, Comparison, level_for
from rarecast.registry.history import Card, Decision, History, Outcome
from rarecast.reports.wording import describe_chance
from rarecast.stages.floors import broken_floors
from rarecast.workspace.paths import Table
from rarecast.workspace.policy import Policy

# An old champion gives way to a challenger that is no further behind than this, in AUPRC.
CLOSE_ENOUGH = 0.01


def is_old(history: History, policy: Policy) -> bool:
    if (crowning := history.crowning) is None:
        return False
    age = datetime.now(UTC) - datetime.fromisoformat(crowning.decided_at)
    return age / timedelta(days=1) >= policy.max_age_days


def task_hash(card: Card) -> str:
    return digest(card.definition.task)


@dataclass(frozen=True)
class Judge:
    table: Table
    history: History
    policy: Policy
    card: Card

    def decide(self, decision: Decision) -> None:
        """Fills in the outcome, the reason and the figures."""
        champion, comparison = self.history.champion, None
        if champion == decision.version:
            decision.test = "contest"
            decision.reason = "The rows and settings are again the champion's own."
            return
        if champion is None:
            self._as_first_model(decision, "")
        elif champion in self.history.withdrawn:
            self._as_first_model(
                decision,
                f"Version {champion} learned from someone who has been forgotten, so it no longer "
                "serves, and this is tested as a first model. ",
            )
        elif self._task(champion) != self.card.definition.task:
            self._as_first_model(
                decision, "The label or columns changed, so it is tested as a first model. "
            )
        else:
            comparison = self._against_champion(decision, champion)

        if decision.promoted and (
            broken := broken_floors(self.card, self.policy.floors, comparison)
        ):
            decision.outcome = "refused"
            decision.reason += f" But it may not serve. {' '.join(broken)}"
        if decision.promoted and (why := self._reason_to_wait(decision)):
            decision.outcome = "waiting"
            decision.reason += f" {why}: rarecast promote {self.table.name} {decision.version}"
        elif (
            decision.test == "first"
            and not decision.promoted
            and champion
            and champion not in self.history.withdrawn
        ):
            decision.reason += (
                f" Version {champion} still serves, but its figure was measured before the change "
                "and no longer counts."
            )

    def _look(self, decision: Decision) -> int:
        """Judging the same challenger again under another policy is no new look at the data."""
        earlier = {d.challenger for d in self.history.reign if d.test == decision.test}
        return len(earlier | {decision.challenger})

    def _as_first_model(self, decision: Decision, preface: str) -> None:
        decision.test, evaluation = "first", self.card.evaluation
        level, p_value = level_for(CHANCE_LEVEL, self._look(decision)), evaluation["chance_p_value"]
        events = evaluation["overall"]["events"]
        # A forward test may hold few events. They can show a strong model, but rule out none.
        if events < (FEWEST_EVENTS / 2 if p_value <= level else FEWEST_EVENTS):
            decision.outcome, decision.auprc = "undecided", None
            decision.reason = (
                f"{preface}Undecided: the latest rows, on which it is tested, have only "
                f"{counted(events, 'event')}. Add labelled rows."
            )
            return
        decision.outcome = "promoted" if p_value <= level else "refused"
        decision.reason = preface + describe_chance(evaluation, level)
        decision.figures = evaluation["overall"] | {"p_value": p_value, "level": level}

    def _against_champion(self, decision: Decision, champion: int) -> Comparison | None:
        decision.test = "contest"
        if (found := self._contest(champion, self._look(decision))) is None:
            decision.outcome, decision.test = "undecided", None
            decision.reason = (
                f"Undecided: fewer than {FEWEST_EVENTS} events can be scored fairly by both it and "
                f"version {champion}, which stays."
            )
            return None
        decision.outcome, verdict = self._verdict(found, champion)
        decision.reason = f"{verdict}: {_figures(found)}"
        decision.figures = asdict(found) | {"against": champion}
        return found

    def _verdict(self, found: Comparison, champion: int) -> tuple[Outcome, str]:
        if found.result == "better":
            return "promoted", f"It beats version {champion}"
        if is_old(self.history, self.policy) and found.gain >= -CLOSE_ENOUGH:
            days = f"{self.policy.max_age_days:g}"
            return (
                "promoted",
                f"It is within 1 point of version {champion}, which has served {days} days",
            )
        if found.result == "worse":
            return "refused", f"It is worse than version {champion}, which stays"
        if Card.of(self.table.model(champion)).definition.use != self.card.definition.use:
            return (
                "promoted",
                f"It ties with version {champion}, and has the new threshold or subgroups",
            )
        return "refused", f"It ties with version {champion}, which stays"

    def _reason_to_wait(self, decision: Decision) -> str | None:
        """One more day's rows would otherwise bring a model that was rolled back straight back."""
        if self.policy.approval:
            return "It waits for approval"
        for deposed in self.history.deposed:
            is_comparable = self._task(deposed) == self.card.definition.task
            if is_comparable and not self._has_outgrown(deposed, decision):
                return f"It is much like version {deposed}, which was rolled back, so it waits"
        return None

    def _has_outgrown(self, version: int, decision: Decision) -> bool:
        if self.card.events - Card.of(self.table.model(version)).events < FEWEST_EVENTS:
            return False
        found = self._contest(version, self._look(decision))
        return found is not None and found.result == "better"

    def _contest(self, version: int, look: int) -> Comparison | None:
        # Only this needs torch, which a first promotion is spared.
        from rarecast.stages.contest import contest

        return contest(self.table, self.card, version, look)

    def _task(self, version: int) -> object:
        return Card.of(self.table.model(version)).definition.task


def _figures(found: Comparison) -> str:
    low, high = found.gain_interval
    newest = " These are the newest rows; its own figure is for a longer stretch."
    return (
        f"AUPRC {found.challenger_auprc:.3f} against {found.champion_auprc:.3f} on the same "
        f"{counted(found.rows, 'row')} with {counted(found.events, 'event')}; the difference lies "
        f"between {low:+.3f} and {high:+.3f} ({100 * found.confidence:.3g}% interval)."
        f"{newest * found.on_newest_rows}"
    )
