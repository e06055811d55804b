"""Builds the model's inputs. Training, the score stage and `rarecast score` all come here."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rarecast.store.joins import joined_positions, joined_values
from rarecast.store.manifest import CheckedFile
from rarecast.store.maturity import label_horizon, trusted_labels
from rarecast.store.parts import Log
from rarecast.store.rows import Rows
from rarecast.store.windows import window_stats
from rarecast.tables.codec import Kind, as_text
from rarecast.tables.keys import (
    MICROSECONDS_A_DAY,
    joint_key,
    known_entities,
    local_times,
    moment,
    moments,
)
from rarecast.tables.schema import Schema
from rarecast.tables.spilling import in_memory, return_freed_memory, spans
from rarecast.workspace.feature_settings import Window
from rarecast.workspace.settings import Definition


@dataclass(frozen=True)
class _Links:
    """What rows owe to other rows: each join's positions in its side table, and each window."""

    joins: list[np.ndarray]
    windows: list[pd.DataFrame]


@dataclass(frozen=True)
class FeatureStore:
    """A table's rows and its side tables, under the definitions of the table or of a model."""

    rows: Rows
    sides: dict[str, Log]
    definition: Definition

    @cached_property
    def time(self) -> np.ndarray | None:
        """Of each current row."""
        name = self.definition.time
        return moments(self.stored(self.rows.current, [name])[name]) if name else None

    def labels(self, until: float = np.inf) -> np.ndarray:
        """Of each current row: 1 or 0 if it may be learned from, and else NaN."""
        horizon = min(label_horizon(self.rows.log.files, self.definition), until)
        events = self.rows.current["event"].to_numpy()
        labels = trusted_labels(events, self.time, horizon, self.definition)
        return labels if self.time is None else np.where(self.time <= until, labels, np.nan)

    def training_table(self, labels: np.ndarray) -> Iterator[pd.DataFrame]:
        """In pieces, which depend only on its own shape."""
        trusted = ~np.isnan(labels)
        label = pd.Series(labels[trusted], name=self.definition.label, dtype="int8")
        for piece in self.input_pieces(self.rows.places(trusted)):
            yield pd.concat([piece, label.iloc[piece.index]], axis=1)

    def stored(self, chosen: pd.DataFrame, names: list[str]) -> pd.DataFrame:
        kinds = self.definition.reading.kinds
        wanted = {name: kinds[name] for name in names}
        return _as_kinds(self.rows.gather(chosen, wanted), wanted)

    def inputs(self, chosen: pd.DataFrame) -> pd.DataFrame:
        """The id, entity, time and inputs of these versions."""
        return pd.concat(self.input_pieces(chosen))

    def input_pieces(self, chosen: pd.DataFrame) -> Iterator[pd.DataFrame]:
        """Joins and windows are worked out once, from their few columns. The rest comes in turn."""
        definition, links = self.definition, _Links([], [])
        if sources := [name for feature in definition.features for name in feature.by]:
            sources += [definition.time] if definition.time else []
            links = self._links(self.stored(chosen, sources), chosen["first_part"].to_numpy())
        for span in spans(len(chosen), len(definition.table_columns)):
            frame = self.stored(chosen.iloc[span], [*definition.roles, *definition.values])
            yield self._completed(frame, links, span).set_axis(pd.RangeIndex(len(chosen))[span])

    def complete(self, frame: pd.DataFrame, first_part: np.ndarray) -> pd.DataFrame:
        """From rows as a file has them, which first came in these parts of the log."""
        return self._completed(frame, self._links(frame, first_part), slice(None))

    def _completed(self, frame: pd.DataFrame, links: _Links, span: slice) -> pd.DataFrame:
        definition, built = self.definition, [frame]
        for join, kinds, at in zip(definition.joins, definition.joined, links.joins, strict=True):
            joined = joined_values(join, kinds, self.sides[join.join], at[span])
            built.append(_as_kinds(joined, {join.prefix + n: kind for n, kind in kinds.items()}))
        built += [stats.iloc[span].reset_index(drop=True) for stats in links.windows]
        # A dropped column may share its name with a built one, which is the one in use.
        whole = pd.concat(built, axis=1)
        return with_date_features(whole.loc[:, ~whole.columns.duplicated("last")], definition)

    def _links(self, frame: pd.DataFrame, first_part: np.ndarray) -> _Links:
        definition, files = self.definition, self.rows.log.files
        if definition.time:
            time = moments(frame[definition.time])
        else:
            time = np.array([moment(file.admission.at) for file in files])[first_part]
        load = np.array([file.admission.load for file in files], dtype=np.int64)[first_part]
        return _Links(
            [
                joined_positions(
                    j, self.sides[j.join], self._keys(frame, j.by), time, self._arrival
                )
                for j in definition.joins
            ],
            [self._window(window, frame, time, load) for window in definition.windows],
        )

    def _keys(self, frame: pd.DataFrame, by: list[str]) -> pd.Series:
        keys = {name: as_text(frame[name]) for name in by}
        if (entity := self.definition.entity) in keys:
            keys[entity] = known_entities(keys[entity], ())
        key = joint_key(pd.DataFrame(keys))
        return key.mask(pd.DataFrame(keys).isin(self.definition.placeholders).any(axis=1))

    def _arrival(self, side_file: CheckedFile) -> float:
        """Where time is a number, a side file arrives just after the rows stored before it."""
        arrived = moment(side_file.admission.at)
        if self.definition.is_dated or self.definition.time is None:
            return arrived
        before = (f for f in self.rows.log.files if moment(f.admission.at) < arrived)
        latest = max((f.latest for f in before if f.latest is not None), default=-np.inf)
        return float(np.nextafter(latest, np.inf))

    def _window(
        self, window: Window, frame: pd.DataFrame, time: np.ndarray, load: np.ndarray
    ) -> pd.DataFrame:
        versions, clock = self.rows.versions, str(self.definition.time)
        past = self.stored(versions, [*window.by, clock, window.column or clock])
        codes, _ = pd.factorize(pd.concat([self._keys(rows, window.by) for rows in (past, frame)]))
        values = past[window.column or clock]
        if values.dtype.kind not in "fM":
            values = pd.Series(pd.factorize(values)[0]).mask(values.isna())
        history = pd.DataFrame(
            {"key": codes[: len(past)], "time": moments(past[clock]), "value": moments(values)}
        ).assign(since=versions["since"], until=versions["until"])
        asking = pd.DataFrame({"key": codes[len(past) :], "time": time, "load": load})
        del past, codes, values
        return_freed_memory()
        stats = window_stats(history, asking, self.definition.length(window.window), window.stats)
        if "time_since_last" in stats and self.definition.is_dated:
            stats["time_since_last"] /= 1e6
        return pd.DataFrame({window.names[stat]: values for stat, values in stats.items()})


def with_date_features(frame: pd.DataFrame, definition: Definition) -> pd.DataFrame:
    """The roles and the inputs. Hours and weekdays are those of the table's time zone."""

    def local(name: str) -> pd.Series:
        return local_times(frame[name], definition.timezone)

    built = {name: local(name) for name, kind in definition.inputs.items() if kind == "date"}
    for part, name in definition.calendar_names.items():
        built[name] = getattr(local(str(definition.time)).dt, part).astype(float)
    for name, age in definition.age_names.items():
        built[age] = (moments(frame[definition.time]) - moments(frame[name])) / MICROSECONDS_A_DAY
    built = pd.DataFrame(built, index=frame.index)
    whole = pd.concat([frame.drop(columns=list(built), errors="ignore"), built], axis=1)
    return whole[definition.table_columns]


def _as_kinds(frame: pd.DataFrame, kinds: dict[str, Kind]) -> pd.DataFrame:
    """A champion keeps the kinds that it was trained with, and the store has today's."""
    stored = {"f": "number", "M": "date"}
    changed = {
        n: kind for n, kind in kinds.items() if stored.get(frame[n].dtype.kind, "category") != kind
    }
    if not changed:
        return frame
    typed = Schema(changed, dict.fromkeys(changed, "year-first")).impose(frame)
    return frame.assign(**in_memory(typed.frame))
