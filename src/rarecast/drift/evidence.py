"""Weighs probes: how far each mean has moved, and how often chance would move it so far."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtri, digamma, polygamma, rel_entr, stdtr

from rarecast.drift.dependence import Dependence
from rarecast.drift.probes import Probe, Question
from rarecast.drift.samples import Samples

# However sure the test is, this share of rows must have moved...
SMALLEST_EFFECT = 0.15
# ...or a rare thing have become several times commoner or rarer: 0% to 4%, or 1% to 9%.
_SMALLEST_COHENS_H = 0.4
_FEWEST_TO_POOL = 8
_MOST_BORROWED = 4  # degrees of freedom from other columns, for each of a column's own


@dataclass(frozen=True)
class Tally:
    """What is kept of one column's probes, or one pair's, once their rows are let go."""

    questions: list[Question]
    measures: dict[str, np.ndarray]
    likeness: dict[str, float]  # of the column as a whole, by "time" and by "entity"


def tally(
    probes: list[Probe], cells: np.ndarray, samples: Samples, least: dict[str, float] | None = None
) -> Tally:
    split = len(samples.reference)
    questions = [probe.question for probe in probes]
    roles = np.array([question.role for question in questions])
    before, after = np.split(np.array([probe.scores for probe in probes]).T, [split])
    measures = {}
    for side, scores in (("was", before), ("now", after)):
        measures[f"rows_{side}"] = rows = (~np.isnan(scores)).sum(0)
        measures[side] = np.nansum(scores, axis=0) / np.maximum(rows, 1)

    def likeness(dependence: Dependence) -> tuple[np.ndarray, np.ndarray]:
        """Each probe's own, and the column's: a rare score shows too little of its own."""
        own, levels = dependence.likeness(before), roles == "level"
        needs_runs = "repeat" in roles or not levels.any()
        runs = dependence.clusters.sameness(cells[:split]) if needs_runs else np.nan
        return own, np.where(roles == "repeat", runs, own[levels][0] if levels.any() else runs)

    overall = {"time": 0.0, "entity": 0.0} | (least or {})
    leading = int(roles[0] == "fault" and len(roles) > 1)
    if samples.stretches:
        own, shared = likeness(samples.stretches)
        shared = np.where(roles == "fault", 0, np.fmax(shared, overall["time"]))
        measures["time"], overall["time"] = np.fmax(own, shared), shared[leading]
        # Without a level, the probe that wobbles most shows best how slowly it does so.
        slowest = leading if "level" in roles else measures["time"].argmax()
        degrees = samples.stretches.degrees_of_freedom(before[:, slowest], own[slowest])
        measures["degrees"] = np.full(len(roles), degrees)
    if samples.entities:
        own, shared = likeness(samples.entities)
        shared = np.maximum(np.nan_to_num(shared, nan=1), overall["entity"])
        measures["entity"], overall["entity"] = np.fmax(own, shared), shared[leading]
    return Tally(questions, measures, overall)


def weigh(tallies: list[Tally], samples: Samples) -> pd.DataFrame:
    """A row for each probe. `subject` is its tally's position; `p` is corrected within that."""
    questions = [question for found in tallies for question in found.questions]
    probes = pd.DataFrame([vars(question) for question in questions]).assign(
        subject=np.arange(len(tallies)).repeat([len(found.questions) for found in tallies]),
        **{
            name: np.concatenate([found.measures[name] for found in tallies])
            for name in tallies[0].measures
        },
    )
    was, now = probes["was"].to_numpy(), probes["now"].to_numpy()
    level, one_sided = (probes["role"] == "level").to_numpy(), (probes["fall"] == "").to_numpy()
    rows_was, rows_now, degrees = _worth(probes, samples)

    # Ties shrink a normal score's variance but fatten its tails, so it stays at 1.
    by_level = np.abs(now - was) / np.sqrt(1 / rows_was + 1 / rows_now)
    z = np.nan_to_num(np.where(level, by_level, _z_of_shares(was, now, rows_was, rows_now)))
    void = (probes["role"] == "learned") & (rows_now < probes["rows_now"] / 1.25)
    void |= (one_sided & (now <= was)) | (rows_was * rows_now == 0) | (probes["weight"] == 0)
    z[void] = 0
    p = np.where(one_sided, 1, 2) * stdtr(degrees, -z) / probes["weight"]

    effect = np.where(void | level, 0, np.abs(now - was))
    cohens_h = 2 * np.abs(np.arcsin(np.sqrt(now)) - np.arcsin(np.sqrt(was)))
    matters = (effect >= SMALLEST_EFFECT) | ((effect > 0) & (cohens_h >= _SMALLEST_COHENS_H))
    probes = probes.assign(z=z, p=p.fillna(np.inf), effect=effect, matters=matters)
    # A level is in no unit that a person knows; the shares of rows speak for it.
    shifts = probes[probes["change"] == "shifted"].groupby("subject")
    for name in ("effect", "matters"):
        probes[name] = probes[name].mask(level, shifts[name].transform("max"))
    return probes.astype({"matters": bool})


def _worth(probes: pd.DataFrame, samples: Samples) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How many independent rows each sample is worth, and the degrees of freedom behind that."""
    rows_was, rows_now = probes["rows_was"].to_numpy(), probes["rows_now"].to_numpy()
    sources = []
    if samples.stretches:
        likeness, degrees = (
            probes[name].to_numpy(float, copy=True) for name in ("time", "degrees")
        )
        own_degrees = degrees.copy()
        pooled = ((probes["role"] == "level") & (probes["weight"] > 0)).to_numpy()
        if pooled.sum() >= _FEWEST_TO_POOL:
            others = samples.stretches.rows_in_each - 1
            variances, degrees[pooled] = _moderated(1 + others * likeness[pooled], degrees[pooled])
            likeness[pooled] = np.clip((variances - 1) / others, 0, 1)
        inflation = samples.stretches.inflation(likeness, rows_was, rows_now, own_degrees)
        # Stretches that happen to agree do not prove that values never wobble.
        sources.append((inflation, degrees, probes["role"].isin(["level", "share"]).to_numpy()))
    if samples.entities:
        inflation = samples.entities.inflation(probes["entity"].to_numpy())
        degrees = np.full(len(probes), samples.entities.degrees)
        sources.append((inflation, degrees, np.zeros(len(probes), bool)))

    worth_was = rows_was / (1 + sum(inflation.before for inflation, *_ in sources))
    worth_now = rows_now / (1 + sum(inflation.after for inflation, *_ in sources))
    # Satterthwaite: only the estimated part of the variance is in doubt.
    doubt = np.full(len(probes), 1e-9)
    for inflation, degrees, all_estimated in sources:
        part = inflation.before / rows_was + inflation.after / rows_now
        doubt += np.where(all_estimated, 1, part / (1 / worth_was + 1 / worth_now)) ** 2 / degrees
    # No error in the size of a wobble accounts for a column that has stopped altogether.
    stopped = probes["change"].isin(["dead", "stuck"]) & (probes["now"] == 1)
    return worth_was, worth_now, np.where(stopped, np.inf, 1 / doubt)


def _moderated(variances: np.ndarray, degrees: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Columns that wobble alike lend each other certainty, as in Smyth's moderated t."""
    logs = np.log(variances) - digamma(degrees / 2) + np.log(degrees / 2)
    usual, unexplained = np.exp(logs.mean()), logs.var(ddof=1) - polygamma(1, degrees / 2).mean()
    borrowed = np.minimum(2 / max(unexplained, 1e-9), _MOST_BORROWED * degrees)
    # One restless column among calm ones must keep its own measure.
    borrowed[variances > usual * chdtri(degrees, 0.01) / degrees] = 0
    return (borrowed * usual + degrees * variances) / (borrowed + degrees), borrowed + degrees


def _z_of_shares(
    was: np.ndarray, now: np.ndarray, rows_was: np.ndarray, rows_now: np.ndarray
) -> np.ndarray:
    """The root of G with Yates's correction: close to Fisher's test, and takes fractional rows."""
    pooled = (was * rows_was + now * rows_now) / (rows_was + rows_now)
    excess = (now - pooled) * rows_now
    excess = np.sign(excess) * np.maximum(np.abs(excess) - 0.5, 0)
    half_g = sum(
        rows * (rel_entr(share, pooled) + rel_entr(1 - share, 1 - pooled))
        for rows, share in (
            (rows_was, pooled - excess / rows_was),
            (rows_now, pooled + excess / rows_now),
        )
    )
    return np.asarray(np.sqrt(2 * np.maximum(half_g, 0)))
