"""From one split's scores to its rows of results, tests and curves."""

from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np

from rarecast.errors import TooFewEventsError
from rarecast.metrics.ranking import auprc, precision_recall
from rarecast.metrics.resampling import auprc_draws, interval
from rarecast.models.compute import Compute
from rarecast.paper.model import MEMBERS
from rarecast.paper.search import AUGMENTATIONS
from rarecast.paper.simplex import THRESHOLD, merit, simplex_grid, simplex_weights
from rarecast.studies.ensemble_fits import Network, Preparation
from rarecast.studies.ensemble_plan import Plan
from rarecast.studies.measures import measure
from rarecast.studies.runs import Job, Result
from rarecast.studies.significance import permutation_p
from rarecast.studies.subjects import Subject

_CURVE_POINTS = 150
_FIXED_WEIGHTS = {
    "XGBoost alone": (1, 0, 0),
    "SVM alone": (0, 1, 0),
    "network alone": (0, 0, 1),
    "equal weights": (1 / 3, 1 / 3, 1 / 3),
}
_TIMES = ("seconds", "ms_per_row", "ms_alone")


@dataclass(frozen=True)
class _Model:
    part: str
    method: str
    variant: str
    risk: np.ndarray
    threshold: float = THRESHOLD
    facts: dict[str, Any] = field(default_factory=dict)
    members: np.ndarray | None = None  # their risks, for the paper's ensemble

    @property
    def name(self) -> str:
        return self.variant if self.method == "auto" else self.method


def judging(plan: Plan, results: dict[Job, Result]) -> Job:
    """A job, as its permutations and resampling can take as long as a fit."""
    own = {job.settings: results[job] for job in plan.first_jobs() + plan.second_jobs(results)}
    settings = plan.preparation, plan.base, plan.ablate, plan.chosen(results), plan.seed
    return plan.job(judge, "intervals and tests", *settings, inputs=(own,))


def judge(
    subject: Subject,
    compute: Compute,
    preparation: Preparation,
    base: Network,
    ablate: bool,
    chosen: Network,
    seed: int,
    fits: dict[tuple, Result],
) -> Result:
    plan = Plan(subject, seed, preparation, base, ablate)
    if reason := fits[plan.shallow("none").settings].get("refused"):
        raise TooFewEventsError(reason)
    _, _, tests = preparation.holdout.of(subject, compute.seed)
    y, groups = subject.rows.y[tests], subject.rows.groups[tests]
    shallow = {method: fits[plan.shallow(method).settings] for method in AUGMENTATIONS}

    def blended(part: str, method: str, variant: str, network: Network) -> _Model:
        fit = fits[plan.network(method, network).settings]
        return _blended(part, method, variant, network, shallow[method], fit, y)

    augmented = [
        blended("augmentation", method, "paper", chosen)
        for method, fit in shallow.items()
        if "refused" not in fit
    ]
    best = max(augmented, key=lambda m: (m.facts["validation_f1"], m.facts["validation_auprc"]))
    presets = {preset: fits[plan.product(preset).settings] for preset in plan.presets}
    products = [
        _Model(
            "rarecast",
            "auto",
            f"rarecast {name}",
            np.array(fit["test"]),
            fit["threshold"],
            {t: fit[t] for t in _TIMES},
        )
        for name, fit in presets.items()
        if "refused" not in fit
    ]
    ablated = [
        blended(part, "none", variant, one) for (part, variant), one in plan.ablations.items()
    ]
    plain = np.asarray(augmented[0].members)
    fixed = [
        _Model("weights", "none", name, plain @ weights)
        for name, weights in _FIXED_WEIGHTS.items()
        if plan.is_random
    ]
    pairs = [*combinations(augmented, 2), *((best, default) for default in products[:1])]
    return {
        "rows": [
            _row(model, y, groups) | {"chosen": model is best}
            for model in (*augmented, *products, *fixed, *_against_the_first(ablated, y, groups))
        ],
        "tests": [_test(one, other, y, groups) for one, other in pairs],
        "curves": {model.name: _curve(y, model.risk) for model in augmented + products[:1]},
        "simplex": [
            [*weights, auprc(y, plain @ weights)] for weights in simplex_grid(3, 10).tolist()
        ],
        "fidelity": {name: fit["fidelity"] for name, fit in shallow.items() if fit.get("fidelity")},
        "not_run": {
            name: fit["refused"] for name, fit in (shallow | presets).items() if "refused" in fit
        },
    }


def _blended(
    part: str,
    method: str,
    variant: str,
    network: Network,
    shallow: Result,
    fit: Result,
    y: np.ndarray,
) -> _Model:
    validation, test = (
        np.column_stack([shallow[rows], fit[rows]]) for rows in ("validation", "test")
    )
    weights = simplex_weights(validation, validation_y := np.array(shallow["validation_y"]))
    facts = {time: shallow[time] + fit[time] for time in _TIMES}
    facts |= dict(
        zip(
            ("validation_f1", "validation_auprc"),
            merit(validation_y, validation @ weights),
            strict=True,
        )
    )
    facts |= {
        f"{name}_weight": weight for name, weight in zip(MEMBERS, weights.tolist(), strict=True)
    }
    facts |= {"width": network.setting.width} | vars(network.setting.loss)
    facts |= dict(zip(("network_f1", "network_auprc"), merit(y, test[:, -1]), strict=True))
    facts |= {"network_parameters": fit["weights"], "network_ms_per_row": fit["ms_per_row"]}
    return _Model(part, method, variant, test @ weights, facts=facts, members=test)


def _against_the_first(models: list[_Model], y: np.ndarray, groups: np.ndarray) -> list[_Model]:
    """With what each one's network gains on the first's, and an interval for that."""
    risks, told = [np.asarray(model.members)[:, -1] for model in models], []
    for model, risk in zip(models, risks, strict=True):
        low, high = interval(np.subtract(*auprc_draws(y, [risk, risks[0]], groups)))
        gain = {
            "network_gain": auprc(y, risk) - auprc(y, risks[0]),
            "gain_low": low,
            "gain_high": high,
        }
        told.append(replace(model, facts=model.facts | gain))
    return told


def _row(model: _Model, y: np.ndarray, groups: np.ndarray) -> dict[str, Any]:
    low, high = interval(auprc_draws(y, [model.risk], groups)[0])
    names = {"part": model.part, "method": model.method, "variant": model.variant}
    figures = measure(y, model.risk, model.risk >= model.threshold)
    return names | figures | {"auprc_low": low, "auprc_high": high} | model.facts


def _test(one: _Model, other: _Model, y: np.ndarray, groups: np.ndarray) -> dict[str, Any]:
    return {
        "method": other.name,
        "against": "the paper's choice" if other.method == "auto" else one.name,
        "auprc_gain": auprc(y, other.risk) - auprc(y, one.risk),
        "p": permutation_p(y, one.risk, other.risk, groups),
    }


def _curve(y: np.ndarray, risk: np.ndarray) -> list[list[float]]:
    """Recalls, and the precision at each."""
    curve, recalls = precision_recall(y, risk), np.linspace(1e-9, 1, _CURVE_POINTS)
    reached = np.searchsorted(curve.recall, recalls - 1e-12)
    return [recalls.round(3).tolist(), curve.precision[reached].round(3).tolist()]
