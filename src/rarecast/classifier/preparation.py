"""From a user's frame, labels, groups and times to folded codes."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from rarecast.errors import DataError, listing
from rarecast.metrics.thresholds import BEST_F1, ThresholdRule, daily_pace
from rarecast.models.folding import Coded
from rarecast.tables.codec import UNKNOWN, Codec, Column, kind_of, require_columns
from rarecast.tables.rules import read_rules
from rarecast.tables.spilling import Frame
from rarecast.tables.splits import N_FOLDS, assign_folds, link_rows, without_catch_all

# A raw timestamp only ever grows, so a model could learn nothing lasting from it.
_CALENDAR = ("hour", "dayofweek", "month")


@dataclass(frozen=True)
class Encoder:
    """The columns that a model was fitted on, and their codes."""

    names: tuple[str, ...]
    dates: tuple[str, ...]
    codec: Codec

    @classmethod
    def fit(cls, frame: Frame) -> Self:
        dates = tuple(name for name, values in frame.items() if kind_of(values) == "date")
        return cls(tuple(frame.columns), dates, Codec.fit(_with_calendar(frame, dates)))

    def encode(self, frame: Frame) -> np.ndarray:
        require_columns(frame, list(self.names))
        return self.codec.encode(_with_calendar(frame, self.dates))

    @property
    def sources(self) -> list[str]:
        """For each code, the column that it comes from."""
        parts = {f"{name} ({part})": name for name in self.dates for part in _CALENDAR}
        return [parts.get(name, name) for name in self.codec.names]

    def unseen_levels(self, frame: Frame) -> dict[str, int]:
        """For each category column that has any, the rows whose level is new."""
        counts = {
            column.name: int(np.sum(column.encode(frame[column.name]) == UNKNOWN))
            for column in self.codec.columns
            if column.kind == "category"
        }
        return {name: count for name, count in counts.items() if count}


def _with_calendar(frame: Frame, dates: tuple[str, ...]) -> Frame:
    parts: dict[str, np.ndarray] = {}
    for name in dates:
        moments = pd.to_datetime(Column(name, "date").encode(frame[name]), unit="s")
        parts |= {f"{name} ({part})": getattr(moments, part).to_numpy() for part in _CALENDAR}
    return frame.drop(columns=list(dates)).assign(**parts) if dates else frame


@dataclass(frozen=True)
class Labelled:
    """Rows to learn from. `entities` and `time` have one value for each row, or are None."""

    frame: Frame
    y: np.ndarray
    entities: np.ndarray | None
    time: np.ndarray | None
    groups: np.ndarray
    rules: tuple[str, ...] = ()
    rows_a_day: float | None = None  # lately, where time is a date
    flagging: ThresholdRule = BEST_F1

    @classmethod
    def of(
        cls,
        frame: Frame,
        y: np.ndarray,
        entities: Any = None,
        time: Any = None,
        rules: Any = None,
        flagging: ThresholdRule = BEST_F1,
    ) -> Self:
        for name, values in (("groups", entities), ("time", time)):
            if values is not None and np.shape(values) != (len(y),):
                raise DataError(f"{name} must hold one value for each of {len(y)} rows.")
        owners = (
            None if entities is None else without_catch_all(pd.factorize(pd.Series(entities))[0], y)
        )
        moments = None if time is None else _moments(pd.Series(time))
        encoder = Encoder.fit(frame)
        groups = link_rows(encoder.encode(frame), y, owners)
        is_dated = time is not None and kind_of(pd.Series(time)) != "number"
        pace = daily_pace(moments) if is_dated and moments is not None else None
        if flagging.review_budget:
            flagging.review_share(pace)  # A budget that cannot be met fails before the fit.
        return cls(
            frame, y, owners, moments, groups, _binding(rules, frame, encoder), pace, flagging
        )

    def __getitem__(self, rows: np.ndarray) -> "Labelled":
        entities, time = (None if v is None else v[rows] for v in (self.entities, self.time))
        frame, y, groups = self.frame[rows], self.y[rows], self.groups[rows]
        return replace(self, frame=frame, y=y, entities=entities, time=time, groups=groups)

    def folded(self, seed: int, n_folds: int = N_FOLDS) -> tuple[Encoder, Coded]:
        encoder = Encoder.fit(self.frame)
        codes, folds = encoder.encode(self.frame), assign_folds(self.y, self.groups, seed, n_folds)
        codec = encoder.codec
        rules = read_rules(self.rules, codec)
        table = Coded(codes, codec.is_category, self.y, self.groups, folds, codec.names, rules)
        return encoder, table


def _binding(rules: Any, frame: Frame, encoder: Encoder) -> tuple[str, ...]:
    """The members see only a date's hour, day and month, on which a rule has no bearing."""
    if not rules:
        return ()
    codec = Codec.fit(frame)
    return tuple(
        r.text for r in read_rules(rules, codec) if codec.names[r.left] not in encoder.dates
    )


def _moments(time: pd.Series) -> np.ndarray:
    """Dates or numbers, as numbers in the same order."""
    moments = Column("time", "number" if kind_of(time) == "number" else "date").encode(time)
    if (blank := np.flatnonzero(~np.isfinite(moments))).size:
        raise DataError(f"time is missing in rows {listing(blank + 1)}. Fill it or leave them out.")
    return moments


def typical_row(codes: np.ndarray, is_normal: np.ndarray, is_category: np.ndarray) -> np.ndarray:
    """Each column's median or commonest level among normal rows; missing where it mostly is."""
    sample = codes[np.flatnonzero(is_normal)[:: 1 + len(codes) // 20_000]]
    typical = np.full(codes.shape[1], np.nan, dtype=np.float32)
    for place in np.flatnonzero(np.isnan(sample).mean(axis=0) <= 0.5):
        values = np.sort(sample[~np.isnan(sample[:, place]), place])
        levels, counts = np.unique(values, return_counts=True)
        typical[place] = levels[counts.argmax()] if is_category[place] else values[len(values) // 2]
    return typical
