"""Is one model better than another on the same rows, given how often that has been asked?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtri

from rarecast.metrics.calibration import surely_off_by
from rarecast.metrics.ranking import auprc
from rarecast.metrics.resampling import WIDENING, auprc_draws, interval

FEWEST_EVENTS = 10
# Beyond this the level stays put, so that a real change can always be shown.
_MOST_LOOKS = 10


def level_for(level: float, look: int) -> float:
    """Each further test since the last promotion gets less: a month's add up to twice the level."""
    look = min(look, _MOST_LOOKS)
    return 2 * level / (look * (look + 1))


@dataclass(frozen=True)
class Comparison:
    rows: int
    events: int
    challenger_auprc: float
    champion_auprc: float
    gain_interval: tuple[float, float]
    confidence: float
    challenger_off_by: float  # in calibration
    champion_off_by: float
    on_newest_rows: bool

    @property
    def gain(self) -> float:
        return self.challenger_auprc - self.champion_auprc

    @property
    def result(self) -> Literal["better", "tie", "worse"]:
        low, high = self.gain_interval
        return "better" if low > 0 else "worse" if high < 0 else "tie"


@dataclass(frozen=True)
class Paired:
    """Two models' risks for rows that neither has learned from."""

    y: np.ndarray
    challenger: np.ndarray
    champion: np.ndarray
    groups: np.ndarray
    method: str = "cross-fitted"
    on_newest_rows: bool = False  # rather than on the rows behind the challenger's own figure

    def compare(self, look: int) -> Comparison | None:
        """`look` counts this champion's contests, from 1. None if events are too few."""
        y, pair = self.y, [self.challenger, self.champion]
        if y.sum() < FEWEST_EVENTS or y.all():
            return None
        ours, theirs = (auprc(y, risk) for risk in pair)
        draws = np.subtract(*auprc_draws(y, pair, self.groups))
        # A thousand draws do not reach far into the tails, so the 95% interval is stretched.
        tail, middle = level_for(0.025, look), float(np.median(draws))
        stretch = WIDENING[self.method] * ndtri(tail) / ndtri(0.025)
        low, high = (middle + (end - middle) * stretch for end in interval(draws))
        return Comparison(
            len(y),
            int(y.sum()),
            ours,
            theirs,
            (float(low), float(high)),
            1 - 2 * tail,
            surely_off_by(y, self.challenger),
            surely_off_by(y, self.champion),
            self.on_newest_rows,
        )
