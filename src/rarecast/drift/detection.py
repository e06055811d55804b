"""Tests every column of a batch, and holds down the chance that any of them alerts falsely."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rarecast.drift.cells import encode_pair
from rarecast.drift.evidence import Tally, tally, weigh
from rarecast.drift.findings import Drift, Finding
from rarecast.drift.probes import probes_for
from rarecast.drift.relations import blame, related_pairs, standardized
from rarecast.drift.samples import Samples, draw_samples
from rarecast.errors import SettingsError

__all__ = ["FALSE_ALARM_RATE", "FEWEST_ROWS", "Drift", "Finding", "detect_drift"]

FALSE_ALARM_RATE = 0.01
# A smaller batch is tested as soundly, but shows only gross faults.
FEWEST_ROWS = 30
# One fault trips several probes. The first of these is the most telling.
_PRECEDENCE = {"dead": 0, "new category": 1, "stuck": 2, "missing rate": 3, "shifted": 3}
# What an unused column's shift counts for, against the most used column's 1 more.
_UNUSED = 0.2


def detect_drift(
    reference: Any,
    batch: Any,
    time: Any = None,
    *,
    groups: str | None = None,
    importance: Mapping[str, float] | None = None,
    false_alarm_rate: float = FALSE_ALARM_RATE,
) -> Drift:
    """Compare `batch` with `reference`. Date columns are not tested.

    `time` is a column of `reference`, or a value for each of its rows. With it, a column must
    stray further than the reference's own stretches of the batch's length lead one to expect.
    `groups` is a column of both that names each row's entity, such as a patient or a machine.
    `importance` weighs columns in the ranking, and never changes a verdict.
    """
    if not 0 < false_alarm_rate < 1:
        raise SettingsError(f"false_alarm_rate must be between 0 and 1; got {false_alarm_rate}.")
    reliance = _reliance(importance)
    samples = draw_samples(reference, batch, time, groups)
    # What cannot be measured, such as a constant's wobble, is NaN until it is weighed.
    with np.errstate(all="ignore"):
        findings = _findings(samples, false_alarm_rate) if samples.reference.shape[1] else []
    findings.sort(key=lambda f: (not f.drifted, -f.effect * (_UNUSED + reliance.get(f.column, 0))))
    return Drift(findings, len(findings))


def _reliance(importance: Mapping[str, float] | None) -> dict[str, float]:
    weights = {} if importance is None else {str(k): float(v) for k, v in importance.items()}
    for name, weight in weights.items():
        if not 0 <= weight < np.inf:
            raise SettingsError(f"importance must be 0 or more, but {name!r} has {weight}.")
    most = max(weights.values(), default=0) or 1
    return {name: weight / most for name, weight in weights.items()}


def _findings(samples: Samples, rate: float) -> list[Finding]:
    names = list(samples.reference)
    tallies, pairs = _tallies(samples)
    probes = weigh(tallies, samples)
    suspect = probes["matters"] & (probes["p"] <= rate)
    probes = probes.assign(suspect=suspect, drifted=suspect & (probes["p"] * len(names) <= rate))
    precedence = probes["change"].map(_PRECEDENCE).where(suspect, 0)
    worst = (
        probes.assign(precedence=-precedence)
        .sort_values(["drifted", "suspect", "precedence", "z", "effect"], ascending=False)
        .drop_duplicates("subject")
        .set_index("subject")
        .sort_index()
    )
    # Probes of one shift differ in how sure they are; its size is the largest gap that any sees.
    gaps = probes.groupby(["subject", "change"])["effect"].max()
    worst["effect"] = gaps.reindex(zip(worst.index, worst["change"], strict=True)).to_numpy()

    def finding(name: str, probe: Any, detail: str) -> Finding:
        p_value = min(1.0, float(probe.p) * len(names))
        verdicts = bool(probe.drifted), bool(probe.suspect)
        return Finding(name, probe.change, float(probe.effect), p_value, *verdicts, detail)

    own, joint = worst.iloc[: len(names)], worst.iloc[len(names) :]
    findings = [
        finding(name, probe, _detail(probe))
        for name, probe in zip(names, own.itertuples(), strict=True)
    ]
    if joint["suspect"].any():
        joint = joint.assign(a=[a for a, _ in pairs], b=[b for _, b in pairs])
        suspects = set(own.index[own["suspect"]])
        for verdict in ("drifted", "suspect"):
            # A column that has moved by itself explains all of its broken pairs.
            named = [at for at, found in enumerate(findings) if getattr(found, verdict)]
            rest = joint[~joint["a"].isin(named) & ~joint["b"].isin(named)]
            for column, pair in blame(rest, rest[verdict], suspects).items():
                detail = f"no longer moves with {names[pair.partner]!r}"
                findings[column] = finding(names[column], pair, detail)
    return findings


def _tallies(samples: Samples) -> tuple[list[Tally], list[tuple[int, int]]]:
    """One for each column, then one for each related pair; and those pairs."""
    split = len(samples.reference)
    tallies, scores, pairs = [], {}, []
    for position, (name, before) in enumerate(samples.reference.items()):
        cells, numeric = encode_pair(before, samples.batch[name])
        probes = probes_for(cells, numeric, samples)
        tallies.append(tally(probes, cells, samples))
        if len(probes) > 1 and np.nanstd(probes[1].scores[:split]) > 1e-9:
            scores[position] = standardized(probes[1].scores, split)
    for a, b, probes in related_pairs(scores, samples):
        # Columns that both trend, or both describe the entity, may agree by accident.
        least = {by: value * tallies[b].likeness[by] for by, value in tallies[a].likeness.items()}
        tallies.append(tally(probes, probes[0].scores, samples, least))
        pairs.append((a, b))
    return tallies, pairs


def _detail(probe: Any) -> str:
    if not probe.z:
        return "has not changed"
    wording = probe.rise if probe.now > probe.was else probe.fall
    return wording.format(now=_percent(probe.now), was=_percent(probe.was))


def _percent(share: float) -> str:
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"
