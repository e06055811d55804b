"""Watches the stored scores: their drift, what they promise, and what the labels later show."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property

import pandas as pd

from rarecast.drift import outputs
from rarecast.drift.detection import FEWEST_ROWS
from rarecast.errors import counted
from rarecast.metrics.contest import FEWEST_EVENTS
from rarecast.registry.history import HELD_OUT, Card, History
from rarecast.store.alerts import AlertKind, Monitoring, changing_alerts
from rarecast.store.features import FeatureStore
from rarecast.store.performance import Outcome, Performance
from rarecast.store.scores import ScoredFile, ScoreLog
from rarecast.workspace.paths import Table
from rarecast.workspace.records import spoken

# A window is the latest files that come to this many expected flags, or this many events.
_FLAGS_IN_A_WINDOW, _EVENTS_IN_A_WINDOW = 20, 50
_MOST_FILES = 500
# Where fewer rows have labels, those are probably the flagged ones, and no fair sample.
_FEWEST_LABELLED = 0.8


@dataclass(frozen=True)
class _Live:
    """Stored scores of rows that were new in their files. Corrections are no sample of a day."""

    table: Table
    store: FeatureStore
    entries: dict[str, ScoredFile]

    @cached_property
    def _new_rows(self) -> dict[str, pd.Series]:
        """For each file's hash, the labels of its new rows by their row numbers."""
        rows = self.store.rows
        labels = pd.Series(self.store.labels(), rows.current["key"])
        firsts = rows.versions[rows.versions["position"] == rows.versions["first_position"]]
        by_row = labels.reindex(firsts["key"]).set_axis(firsts["row"])
        parts = by_row.groupby(firsts["part"].to_numpy())
        return {rows.log.files[part].hash: found for part, found in parts}

    def rows(self, names: list[str]) -> pd.DataFrame:
        pieces = []
        for name in names:
            labels = self._new_rows[self.entries[name].hash]
            scores = pd.read_parquet(
                self.table.scores / name, columns=["row", "probability", "flag"]
            )
            scores = scores[scores["row"].isin(labels.index)]
            pieces.append(scores.assign(event=labels[scores["row"]].to_numpy()))
        return pd.concat(pieces).astype({"flag": bool})

    def outcomes(self, known: dict[str, Outcome]) -> dict[str, Outcome]:
        """Only a file whose labels have changed is read again."""
        found = {}
        for name, entry in self.entries.items():
            if (labels := self._new_rows.get(entry.hash)) is None:
                continue
            counts = [len(labels), int(labels.count()), int(labels.sum())]
            is_known = name in known and known[name].counts == counts
            found[name] = known[name] if is_known else self._outcome(name, counts)
        return found

    def _outcome(self, name: str, counts: list[int]) -> Outcome:
        entry, rows = self.entries[name], self.rows([name])
        return Outcome(
            file=entry.file,
            version=entry.model_version,
            scored_at=entry.scored_at,
            counts=counts,
            rows=len(rows),
            flagged=rows["flag"].sum(),
            labelled=rows["event"].count(),
            events=rows["event"].sum(),
        )


@dataclass(frozen=True)
class _Sign:
    """What a window says of one version."""

    version: int
    files: list[str]
    raises: bool
    lingers: bool
    fact: str
    remedy: str


def watch_scores(table: Table, store: FeatureStore, done: ScoreLog, champion: int | None) -> None:
    live = _Live(table, store, {e.stored: e for e in done.readable if e.rescored_by is None})
    found = Performance(outcomes=live.outcomes(Performance.load(table.performance).outcomes))
    moved = _score_drift(live, found, champion) if champion else None
    worse = _measured_loss(live, found)
    found.save(table.performance)
    with changing_alerts(table) as monitoring:
        # Scores that follow drifting inputs are part of that incident.
        causes = [
            alert
            for alert in monitoring.unresolved("drift")
            if moved and not set(moved.files).isdisjoint(alert.files)
        ]
        for alert in monitoring.unresolved("drift"):
            alert.consequence = moved.fact if moved and moved.raises and alert in causes else ""
        is_explained = causes and not monitoring.unresolved("score_drift")
        _keep(table, monitoring, "score_drift", None if is_explained else moved)
        _keep(
            table, monitoring, "performance", worse if worse and worse.version == champion else None
        )


def _keep(table: Table, monitoring: Monitoring, kind: AlertKind, sign: _Sign | None) -> None:
    if sign is None:
        monitoring.keep(table.name, kind, {})
        return
    subject = f"version {sign.version}"
    standing = next((a for a in monitoring.unresolved(kind) if a.subject == subject), None)
    if not (sign.raises or (standing and sign.lingers)):
        monitoring.keep(table.name, kind, {})
        return
    files = list(dict.fromkeys([*(standing.files if standing else ()), *sign.files]))
    since = f" It dates from {files[0]!r}" + (
        f", and was first seen at {spoken(standing.raised_at)}." if standing else "."
    )
    monitoring.keep(table.name, kind, {subject: f"{sign.fact}{since} {sign.remedy}"})
    monitoring.unresolved(kind)[0].files = files


def _latest(outcomes: dict[str, Outcome], enough: Callable[[list[Outcome]], bool]) -> list[str]:
    names: list[str] = []
    for name in list(reversed(outcomes))[:_MOST_FILES]:
        names.insert(0, name)
        if enough([outcomes[chosen] for chosen in names]):
            break
    return names


def _held_out(table: Table, version: int) -> pd.DataFrame | None:
    if not (path := table.model(version) / HELD_OUT).exists():
        return None
    rows = pd.read_parquet(path).dropna(subset="risk").sort_values("time", kind="stable")
    return rows.assign(flag=rows["risk"] >= Card.of(table.model(version)).threshold)


def _unexplained(live: _Live, outcomes: dict[str, Outcome]) -> dict[str, Outcome]:
    """Without files whose inputs are yet to be tested, or whose drift is over.

    Their scores would raise a second alert for one incident, before it or after it.
    """
    monitoring = Monitoring.load(live.table.monitoring)
    first = [file.hash for file in live.store.rows.log.files if not file.labels_only][:1]
    over = [alert.hashes for alert in monitoring.alerts if alert.state == "resolved"]
    going_on = [alert.hashes for alert in monitoring.unresolved("drift")]
    fit = {*first, *monitoring.judged}.difference(*over).union(*going_on)
    return {name: outcome for name, outcome in outcomes.items() if live.entries[name].hash in fit}


def _score_drift(live: _Live, found: Performance, version: int) -> _Sign | None:
    # What it scored in an earlier reign, before a rollback restored it, is no news.
    crowning = History.load(live.table.history).crowning
    outcomes = {
        name: outcome
        for name, outcome in found.outcomes.items()
        if outcome.version == version and outcome.rows
        if crowning is None or outcome.scored_at >= crowning.decided_at
    }
    outcomes = _unexplained(live, outcomes)
    if not outcomes or (held := _held_out(live.table, version)) is None:
        return None
    wanted = _FLAGS_IN_A_WINDOW * len(held) / max(held["flag"].sum(), 1)
    names = _latest(outcomes, lambda chosen: sum(o.rows for o in chosen) >= wanted)
    rows, files = live.rows(names), [outcomes[name].file for name in names]
    if len(rows) < FEWEST_ROWS:
        return None
    risk, flag = rows["probability"].to_numpy(), rows["flag"].to_numpy()
    is_timed = bool(held["time"].notna().any())
    flags = outputs.movement(held["flag"].to_numpy(), flag, is_timed)
    risks = outputs.movement(held["risk"].to_numpy(), risk, is_timed)
    window = {"version": version, "files": len(files), "rows": len(rows)}
    found.estimated = window | asdict(outputs.estimated(risk, flag))
    found.scores = window | {
        "drifted": flags.drifted or risks.drifted,
        "flagged": flags.now,
        "held_out_flagged": flags.was,
        "mean_risk": risks.now,
        "held_out_mean_risk": risks.was,
    }
    return _Sign(
        version,
        files,
        flags.drifted or risks.drifted,
        flags.lingers or risks.lingers,
        f"Version {version} flags {flags.now:.1%} of the latest {counted(len(rows), 'row')}, "
        f"against {flags.was:.1%} of its held-out ones; the mean risk is {risks.now:.1%}, against "
        f"{risks.was:.1%}.",
        "No single column explains it. Review some flagged rows, and send their labels.",
    )


def _measured_loss(live: _Live, found: Performance) -> _Sign | None:
    """Of the newest version whose rows have had time to get their labels."""
    labelled = {
        name: outcome
        for name, outcome in found.outcomes.items()
        if outcome.rows and outcome.labelled >= _FEWEST_LABELLED * outcome.rows
    }
    for version in dict.fromkeys(outcome.version for outcome in reversed(labelled.values())):
        own = {name: outcome for name, outcome in labelled.items() if outcome.version == version}
        names = _latest(own, lambda chosen: sum(o.events for o in chosen) >= _EVENTS_IN_A_WINDOW)
        events = sum(own[name].events for name in names)
        if min(events, sum(own[name].labelled for name in names) - events) >= FEWEST_EVENTS:
            break
    else:
        return None
    rows = live.rows(names).dropna(subset="event")
    y, risk = rows["event"].to_numpy() == 1, rows["probability"].to_numpy()
    figures = outputs.measured(y, risk, rows["flag"].to_numpy())
    found.measured = {"version": version, "files": len(names), "worse": None} | asdict(figures)
    # Versions of earlier releases kept no labels.
    if (held := _held_out(live.table, version)) is None or "event" not in held:
        return None
    lost = outputs.loss(held["event"].to_numpy(), held["risk"].to_numpy(), y, risk)
    found.measured["worse"] = lost.worse
    return _Sign(
        version,
        [own[name].file for name in names],
        lost.worse,
        lost.lingers,
        f"Version {version} has got worse: its AUPRC on the latest {counted(events, 'event')} is "
        f"{lost.now:.3f}, against {lost.was:.3f} when it was tested, at the same event rate.",
        "Retraining will use these labels. If no challenger wins, look for a new cause of events.",
    )
