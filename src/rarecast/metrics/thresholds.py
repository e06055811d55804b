"""From which probability a row is flagged: best F1, or what the user's work calls for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np

from rarecast.errors import SettingsError
from rarecast.metrics.ranking import best_f1_threshold, precision_recall

_BUDGET = re.compile(r"(\d+(?:,\d{3})*(?:\.\d+)?) ?(?:(%)|(?:/|per|an?) ?(hour|day|week|month))")
_DAYS = {"hour": 1 / 24, "day": 1, "week": 7, "month": 365.25 / 12}


@dataclass(frozen=True)
class ThresholdRule:
    costs: Mapping[str, float] | None = None
    review_budget: str | None = None
    min_recall: float | None = None

    def __post_init__(self) -> None:
        if len(given := [name for name, value in vars(self).items() if value is not None]) > 1:
            raise SettingsError(f"{' and '.join(given)} each set the threshold. Keep one.")
        if self.costs is not None and not (
            isinstance(self.costs, Mapping)
            and set(self.costs) == {"false_alarm", "miss"}
            and all(
                isinstance(cost, Real) and 0 < float(cost) < np.inf for cost in self.costs.values()
            )
        ):
            raise SettingsError(
                "costs needs two amounts above 0, as in {false_alarm: 10, miss: 500}."
            )
        recall = self.min_recall
        if recall is not None and not (isinstance(recall, Real) and 0 < recall <= 1):
            raise SettingsError(f"min_recall must be above 0 and at most 1; got {recall!r}.")
        if self.review_budget is not None:
            self.review_share(rows_a_day=1)

    @property
    def is_default(self) -> bool:
        return self == BEST_F1

    @property
    def words(self) -> str:
        if self.costs:
            alarm, miss = self.costs["false_alarm"], self.costs["miss"]
            return f"the least cost, at {alarm:g} for a false alarm and {miss:g} for a miss"
        if self.review_budget:
            return f"a review budget of {self.review_budget}"
        return f"a recall of {100 * self.min_recall:g}%" if self.min_recall else "the best F1"

    def review_share(self, rows_a_day: float | None) -> float:
        found = _BUDGET.fullmatch(str(self.review_budget).strip().lower())
        if not found or not (amount := float(found[1].replace(",", ""))):
            raise SettingsError(
                f"review_budget is {self.review_budget!r}. Write it as 200/day, 20/week or 2%."
            )
        if found[2]:
            return amount / 100
        if rows_a_day is None:
            raise SettingsError(
                f"A review budget for each {found[3]} needs dates as the time. Set time, or give "
                "a share of the rows, such as 2%."
            )
        return amount / _DAYS[found[3]] / rows_a_day

    def threshold(
        self,
        y: np.ndarray,
        risk: np.ndarray,
        rows_a_day: float | None,
        *,
        calibrated: bool = True,
        weight: np.ndarray | None = None,
    ) -> float:
        """`risk` is from models that did not learn from these rows. An event's `weight` is 1."""
        if self.costs and calibrated:
            # The cheapest cut among a few dozen events is mostly noise; calibration is not.
            return self.costs["false_alarm"] / (self.costs["false_alarm"] + self.costs["miss"])
        if self.is_default:
            return best_f1_threshold(y, risk, weight)
        curve = precision_recall(y, risk, weight)
        flagged = curve.flagged
        if self.costs:
            caught = curve.recall * y.sum()
            saved = self.costs["miss"] * caught - self.costs["false_alarm"] * (flagged - caught)
            last = int(np.argmax(np.append(0, saved))) - 1
        elif self.min_recall:
            last = int(np.searchsorted(curve.recall, self.min_recall - 1e-12))
        else:
            budget = self.review_share(rows_a_day) * flagged[-1]
            last = int(np.searchsorted(flagged, budget, "right")) - 1
        steps = np.concatenate([[1], curve.threshold, [0]])
        return float(steps[last + 1 : last + 3].mean())


BEST_F1 = ThresholdRule()


def daily_pace(seconds: np.ndarray) -> float | None:
    """Rows a day over the latest quarter of the rows, or all of them if those share one moment."""
    for start in (np.quantile(seconds, 0.75, method="lower"), seconds.min()):
        if days := (seconds.max() - start) / 86_400:
            return float(np.sum(seconds > start) / days)
    return None
