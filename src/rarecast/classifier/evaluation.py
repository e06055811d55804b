"""The figures that a model is reported and promoted on."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from rarecast.classifier.training import HeldOut
from rarecast.metrics.calibration import reliability, surely_off_by
from rarecast.metrics.chance import CHANCE_LEVEL, chance_p_value
from rarecast.metrics.ranking import auprc, precision_recall
from rarecast.metrics.resampling import WIDENING, auprc_draws, precision_band

_CURVE_POINTS = 200
# In log-odds: the served model has learned from more rows than any that was tested.
_SERVED_GAIN = 0.1


@dataclass(frozen=True)
class Figure:
    rows: int
    events: int
    auprc: float
    auprc_interval: tuple[float, float]
    chance_auprc: float


@dataclass(frozen=True)
class Evaluation:
    method: str
    overall: Figure
    new_entities: Figure | None  # in a forward holdout: entities that the earlier rows lack
    chance_p_value: float
    beats_chance: bool
    brier: float
    caught: int
    missed: int
    false_alarms: int
    cleared: int
    curve: list[dict[str, float]]
    band: list[dict[str, float]]  # the curve's 95% interval
    reviewed: list[dict[str, float]]  # the share of rows, from the top, that catches each recall
    calibration: list[dict[str, float]]
    surely_off_by: float


def evaluate(held_out: HeldOut) -> Evaluation:
    judged = ~np.isnan(held_out.risk)
    y, risk, flag, groups = (
        values[judged] for values in (held_out.y, held_out.risk, held_out.flag, held_out.groups)
    )
    new_entities = None
    if held_out.is_new_entity is not None:
        new = held_out.is_new_entity[judged]
        if 0 < y[new].sum() < new.sum():
            new_entities = _figure(y[new], risk[new], groups[new], held_out.method)

    p_value = chance_p_value(y, risk, groups, cross_fitted=held_out.method == "cross-fitted")
    return Evaluation(
        method=held_out.method,
        overall=_figure(y, risk, groups, held_out.method),
        new_entities=new_entities,
        chance_p_value=p_value,
        beats_chance=p_value <= CHANCE_LEVEL,
        brier=float(np.mean((risk - y) ** 2)),
        caught=int(np.sum(y & flag)),
        missed=int(np.sum(y & ~flag)),
        false_alarms=int(np.sum(~y & flag)),
        cleared=int(np.sum(~y & ~flag)),
        curve=_curve(y, risk),
        band=_band(y, risk, groups),
        reviewed=_reviewed(y, risk),
        calibration=reliability(y, risk),
        surely_off_by=surely_off_by(y, risk),
    )


def _figure(y: np.ndarray, risk: np.ndarray, groups: np.ndarray, method: str) -> Figure:
    """The interval is for the served model on new rows, which is more than the sample's luck."""
    figure, events = auprc(y, risk), int(y.sum())
    # A perfect ranking of a few events has no spread, and is not certain for all that.
    most = 1 - 0.5 / events
    middle = min(figure, most)
    draws = logit(auprc_draws(y, [risk], groups)[0].clip(middle / 10, most))
    reach = 1.96 * WIDENING[method] * max(draws.std(), 0.5 / np.sqrt(events * (1 - middle)))
    low, high = expit(logit(middle) + np.array([-reach, reach + _SERVED_GAIN]))
    return Figure(len(y), events, figure, (float(low), max(float(high), figure)), float(y.mean()))


def _curve(y: np.ndarray, risk: np.ndarray) -> list[dict[str, float]]:
    curve = precision_recall(y, risk)
    points = np.unique(np.searchsorted(curve.recall, np.linspace(0, 1, _CURVE_POINTS + 1)[1:]))
    return [
        {"recall": round(float(recall), 5), "precision": round(float(precision), 5)}
        for recall, precision in zip(curve.recall[points], curve.precision[points], strict=True)
    ]


def _band(y: np.ndarray, risk: np.ndarray, groups: np.ndarray) -> list[dict[str, float]]:
    recalls = np.linspace(0, 1, 41)[1:]
    points = np.vstack([recalls, precision_band(y, risk, groups, recalls)]).round(4).T.tolist()
    return [dict(zip(("recall", "low", "high"), point, strict=True)) for point in points]


def _reviewed(y: np.ndarray, risk: np.ndarray) -> list[dict[str, float]]:
    return [
        {
            "recall": point["recall"],
            "share": round(point["recall"] * y.mean() / max(point["precision"], 1e-9), 7),
        }
        for point in _curve(y, risk)
    ]
