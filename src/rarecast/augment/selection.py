"""Races the candidates: measure each, gate it, and keep it only where it clearly helps."""

import logging
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from rarecast.augment.fidelity import Fidelity
from rarecast.augment.gate import FEWEST_ROWS, run_gate
from rarecast.augment.generators import GENERATORS, generate_in_folds
from rarecast.augment.layout import Layout
from rarecast.augment.portraits import portray
from rarecast.augment.resemblance import Resemblance, measure_resemblance
from rarecast.augment.screen import Screen, Trial
from rarecast.augment.task import IneligibleError
from rarecast.augment.usefulness import Examiner
from rarecast.augment.verdicts import Outcome, Selection, Verdict
from rarecast.models.compute import Compute
from rarecast.models.design import FAMILIES
from rarecast.models.folding import Coded

log = logging.getLogger(__name__)

QUICK = ("copula", "adasyn", "smote")  # the dearest first, to keep two cores busy
NEURAL = ("vae", "flow_vae")
AMOUNTS = (1, 3)
_MOST_EVENTS_MATCHED = 700
_MEMBERS = {"trees": "the trees", "smooth": "the network, SVM and logistic model"}


@dataclass(frozen=True)
class Brief:
    """What a race is asked for."""

    setting: str = "auto"  # or "none", or a method to use whether or not it helps
    thorough: bool = False  # train the neural generators even if the quick ones show no gain
    in_detail: bool = False  # take the measures, and the pictures, that only a report shows
    standing: Selection | None = None  # a recent choice, to recheck in place of a race


def synthetic_counts(table: Coded, amount: int) -> list[int]:
    """For each fold, `amount` events for each real one, while events stay the rarer class."""
    counts = []
    for fold in range(table.n_folds):
        normals, events = np.bincount(table.y[table.fold != fold], minlength=2).tolist()
        if normals <= events:
            raise IneligibleError("Events are not the rarer class, so none are added.")
        counts.append(int(min(normals - events, amount * min(events, _MOST_EVENTS_MATCHED))))
    return counts


def select_augmentation(table: Coded, brief: Brief, compute: Compute) -> Selection:
    if brief.setting == "none":
        return Selection("none", [Verdict("none", "chosen", "The settings ask for none.")])
    if compute.is_late and brief.setting == "auto":
        return Selection("none", [Verdict("none", "chosen", "There was no time to try others.")])

    race = _Race(table, brief, compute)
    if brief.setting != "auto":
        return race.result([race.run(brief.setting)])
    if brief.standing and (entry := race.run(brief.standing.method)).winners:
        return _rechecked(brief.standing, race.result([entry]))

    entries = compute.map(race.run, QUICK)
    if brief.thorough or any(entry.winners for entry in entries):
        return race.result(entries + compute.map(race.run, NEURAL))
    spared = "No quick candidate showed a clear gain here, so it was not worth training."
    return race.result(entries + [_Entry(method, "not tried", spared) for method in NEURAL])


def _rechecked(standing: Selection, now: Selection) -> Selection:
    """The other candidates keep the verdicts and pictures of the last whole race."""
    fresh = {verdict.method: verdict for verdict in now.verdicts}
    verdicts = [fresh.get(verdict.method, verdict) for verdict in standing.verdicts]
    return replace(now, verdicts=verdicts, portraits=standing.portraits)


@dataclass(frozen=True)
class _Entry:
    method: str
    outcome: Outcome  # "chosen" until another outdoes it
    reason: str
    fidelity: Fidelity | None = None
    sample: np.ndarray | None = None
    trials: list[Trial] = field(default_factory=list)
    winners: list[Trial] = field(default_factory=list)  # all of one amount


class _Race:
    def __init__(self, table: Coded, brief: Brief, compute: Compute) -> None:
        self._table, self._brief, self._compute = table, brief, compute
        self._screen = Screen(table, compute)
        self._examiner = Examiner(self._screen.folding)
        self._layout = Layout.fit(table.codes, table.is_category, table.rules)
        self._real = np.random.default_rng(compute.seed).permutation(table.codes[table.y])

    def run(self, method: str) -> _Entry:
        try:
            entry = self._run(method, forced=self._brief.setting != "auto")
        except IneligibleError as error:
            entry = _Entry(method, "ineligible", str(error))
        log.info("%s: %s", method, entry.reason)
        return entry

    def _run(self, method: str, *, forced: bool) -> _Entry:
        if self._compute.is_late and not forced:
            return _Entry(method, "not tried", "The time budget ran out before its turn.")

        @cache
        def made(amount: int) -> list[np.ndarray]:
            counts = synthetic_counts(self._table, amount)
            return generate_in_folds(method, self._table, self._layout, counts, self._compute)

        fidelity, sample = self._measure(made(AMOUNTS[0]))
        if GENERATORS[method].learned and not forced and not (fidelity and fidelity.passed):
            faults = fidelity.reasons if fidelity else ["there are too few rows to measure"]
            reason = f"Refused: {'; '.join(faults)}."
            return _Entry(method, "failed the gate", reason, fidelity, sample)

        trials: list[Trial] = []
        for family in FAMILIES:
            for amount in AMOUNTS:
                trials.append(self._screen.trial(family, amount, made(amount)))
                # More of what showed no promise is not tried.
                if forced or self._compute.is_late or not trials[-1].exceeds(1):
                    break
        if forced:
            reason = f"The settings ask for it. It {_changes(trials)}."
            return _Entry(method, "chosen", reason, fidelity, sample, trials, trials)
        by_amount = ([t for t in trials if t.wins and t.amount == amount] for amount in AMOUNTS)
        if winners := max(by_amount, key=_total_gain):
            reason = f"At {winners[0].amount} for each real event, it {_changes(winners)}."
            return _Entry(method, "chosen", reason, fidelity, sample, trials, winners)
        best = [max((t for t in trials if t.family == f), key=lambda t: t.gain) for f in FAMILIES]
        reason = f"No gain beyond noise: it {_changes(best)}."
        return _Entry(method, "no gain", reason, fidelity, sample, trials)

    def _measure(self, made: list[np.ndarray]) -> tuple[Fidelity | None, np.ndarray | None]:
        table, in_detail = self._table, self._brief.in_detail
        rng = np.random.default_rng(self._compute.seed)
        # Each fold's generator stands in for the events that it did not see.
        unseen = np.bincount(table.fold[table.y], minlength=table.n_folds)
        sample = rng.permutation(np.vstack([r[:n] for r, n in zip(made, unseen, strict=True)]))
        if len(sample) < FEWEST_ROWS:
            return None, None
        gate = run_gate(self._real, sample, self._layout, table.names, rng)
        resemblance = Resemblance()
        if in_detail:
            resemblance = measure_resemblance(self._real, sample, self._layout)
        usefulness = self._examiner.examine(made, in_detail=in_detail)
        return Fidelity.of(gate, resemblance, usefulness), sample

    def result(self, entries: list[_Entry]) -> Selection:
        best = max(
            (entry for entry in entries if entry.winners),
            key=lambda entry: _total_gain(entry.winners),
            default=None,
        )
        lost = f"{best.method} is used instead." if best else ""
        verdicts = [
            Verdict("none", "outdone", lost)
            if best
            else Verdict("none", "chosen", "No candidate does clearly better.")
        ]
        for entry in entries:
            if entry.winners and entry is not best:
                entry = replace(entry, outcome="outdone", reason=f"{entry.reason} But {lost}")
            gain = max((trial.gain for trial in entry.trials), default=None)
            verdicts.append(
                Verdict(entry.method, entry.outcome, entry.reason, gain, entry.fidelity)
            )

        portraits = {}
        if self._brief.in_detail and not self._compute.is_late:
            table = self._table
            normals = table.codes[np.flatnonzero(~table.y)[:: 1 + len(table.y) // 3000]]
            samples = {e.method: e.sample for e in entries if e.sample is not None}
            portraits = portray(self._real, normals, samples, self._layout, table.names)
        if best is None:
            return Selection("none", verdicts, portraits=portraits)
        families = [trial.family for trial in best.winners]
        return Selection(best.method, verdicts, best.winners[0].amount, families, portraits)


def _total_gain(trials: list[Trial]) -> float:
    return sum(trial.gain for trial in trials)


def _changes(trials: list[Trial]) -> str:
    return "changes AUPRC by " + ", and ".join(
        f"{trial.gain:+z.3f} for {_MEMBERS[trial.family]}" for trial in trials
    )
