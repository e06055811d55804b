"""Where a chart's points go. The templates draw them as SVG, so a page needs no script."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

WIDTH, HEIGHT = 400, 250


@dataclass(frozen=True)
class Axis:
    low: float = 0
    high: float = 1
    is_log: bool = False

    def place(self, value: float) -> float:
        """From 0 to 1."""
        value = min(max(value, self.low), self.high)
        if self.is_log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    @property
    def ticks(self) -> list[float]:
        if not self.is_log:
            return [self.low + (self.high - self.low) * step / 4 for step in range(5)]
        decades = round(math.log10(self.high / self.low))
        return [self.low * 10**power for power in range(decades + 1)]


@dataclass(frozen=True)
class Chart:
    across: Axis = Axis()
    up: Axis = Axis()

    def x(self, value: float) -> float:
        return round(WIDTH * self.across.place(value), 1)

    def y(self, value: float) -> float:
        return round(HEIGHT * (1 - self.up.place(value)), 1)

    def points(self, xs: Iterable[float], ys: Iterable[float]) -> str:
        return " ".join(f"{self.x(x)},{self.y(y)}" for x, y in zip(xs, ys, strict=True))


def log_axis(least: float) -> Axis:
    """Whole decades, up to 1."""
    return Axis(10 ** min(-1, math.floor(math.log10(max(least, 1e-6)))), 1, is_log=True)


def axis_up_to(most: float) -> Axis:
    return Axis(0, next((end for end in (0.04, 0.1, 0.2, 0.4, 0.6, 0.8) if most <= end), 1))
