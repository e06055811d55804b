"""pipelines/<table>.yaml: all that a user sets for one table."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from rarecast.classifier.options import Augmentation
from rarecast.errors import SettingsError, suggestion
from rarecast.metrics.thresholds import ThresholdRule, daily_pace
from rarecast.models.design import Device, LossName, Preset, Seriation
from rarecast.tables.codec import Kind
from rarecast.tables.labels import label_key
from rarecast.tables.schema import Schema
from rarecast.workspace.feature_settings import ARITHMETIC, CalendarPart, Feature, Join, Window
from rarecast.workspace.policy import Policy
from rarecast.workspace.routine import Routine
from rarecast.workspace.sections import Names, Section, Span, Text, span_length
from rarecast.workspace.sources import SideSettings, Source, require_distinct


class ModelSettings(Section):
    preset: Preset = "default"
    time_budget: float | None = Field(default=None, gt=0)
    augmentation: Augmentation = "auto"
    rules: list[Text] = []
    seriation: Seriation = "auto"
    positional_embedding: bool = True
    loss: LossName = "auto"
    device: Device = "auto"
    seed: int = Field(default=0, ge=0, lt=2**32)


# How a table is run and governed, which changes neither its rows nor its models.
OPERATING = {*Policy.model_fields, *Routine.model_fields}


class TableSettings(Source, Policy, Routine):
    label: Text
    positive: Text
    negative: Names = []
    id: Names = []
    entity: Text | None = None
    time: Text | None = None
    placeholders: Names = []
    delivery: Literal["append", "overlap", "snapshot"] = "append"
    label_delay: Span | None = None
    unlabelled: Literal["unknown", "negative"] = "unknown"
    calendar: list[CalendarPart] = []
    ages: Names = []
    features: list[Feature] = []
    costs: dict[str, float] | None = None
    review_budget: Text | None = None
    min_recall: float | None = None
    subgroups: Names | None = None  # by default, a few categories
    keep: Names = []
    model: ModelSettings = ModelSettings()

    @model_validator(mode="after")
    def _roles_consistent(self) -> Self:
        require_distinct([self.label, *self.columns.names], "is the label. Take it out of columns.")
        for role, name in (("entity", self.entity), ("time", self.time)):
            self._require_columns(role, [name] if name else [])
        self._require_columns("id", self.id)
        if self.time is not None and self.reading.kinds[self.time] == "category":
            raise ValueError(
                f"time must be a date or number column, other than the entity, and {self.time!r} "
                "is not."
            )
        if label_key(self.positive) in map(label_key, self.negative):
            raise ValueError("positive is also listed under negative. Remove it there.")
        if self.unlabelled == "negative" and not self.label_delay:
            raise ValueError("`unlabelled: negative` needs label_delay: how late an event can be.")
        if self.unlabelled != "negative" and not self.negative:
            raise ValueError("negative is not set. List the label's values for normal rows.")
        if not (self.own or self.features):
            raise ValueError("No column is left to learn from. Take one out of drop.")
        return self

    @model_validator(mode="after")
    def _features_consistent(self) -> Self:
        timed = self.windows or self.label_delay or any(join.time for join in self.joins)
        if timed and self.time is None:
            raise ValueError(
                "Windows, label_delay and a join's time need the table's time. Set it."
            )
        if self.label_delay:
            self.length(self.label_delay)
        for feature in self.features:
            self._require_columns("by", feature.by)
        for window in self.windows:
            self.length(window.window)
            if window.column == self.label:
                raise ValueError("A window on the label would use labels before they are known.")
            if window.column:
                self._require_columns("A window", [window.column])
                if self.reading.kinds[window.column] != "number" and (
                    wrong := set(window.stats).intersection(ARITHMETIC)
                ):
                    raise ValueError(f"{window.column!r} is no number, so it has no {min(wrong)}.")
        return self

    @model_validator(mode="after")
    def _use_consistent(self) -> Self:
        if self.flagging.review_budget:
            self.flagging.review_share(1 if self.is_dated else None)
        self._require_columns("keep", self.keep)
        if self.floors.subgroup_recall and not self.subgroups:
            raise ValueError("floors.subgroup_recall needs subgroups: the columns to group by.")
        return self

    @property
    def flagging(self) -> ThresholdRule:
        return ThresholdRule(self.costs, self.review_budget, self.min_recall)

    @property
    def policy(self) -> Policy:
        return Policy(**{name: getattr(self, name) for name in Policy.model_fields})

    @property
    def is_dated(self) -> bool:
        return self.time in self.columns.date

    def length(self, span: str) -> float:
        return span_length(span, self.is_dated)

    @property
    def joins(self) -> list[Join]:
        return [feature for feature in self.features if isinstance(feature, Join)]

    @property
    def windows(self) -> list[Window]:
        return [feature for feature in self.features if isinstance(feature, Window)]

    @property
    def calendar_names(self) -> dict[CalendarPart, str]:
        is_used = self.is_dated and self.time not in self.drop
        return {part: f"{self.time}_{part}" for part in self.calendar if is_used}

    @property
    def age_names(self) -> dict[str, str]:
        """Dropping a date drops what was drafted from it."""
        unused = {*self.drop, self.time}
        return {n: f"{n}_age_days" for n in self.ages if self.is_dated and n not in unused}

    @property
    def roles(self) -> list[str]:
        return list(dict.fromkeys(name for name in (*self.id, self.entity, self.time) if name))

    @property
    def keys(self) -> list[str]:
        """A dropped entity still keeps its rows together, but a file may lack it."""
        optional = {self.entity}.intersection(self.drop).difference(self.id)
        return [name for name in self.roles if name not in optional]

    @property
    def own(self) -> dict[str, Kind]:
        """The files' columns that the model sees as they are."""
        unused = {*self.drop, *self.roles}
        return {name: kind for name, kind in self.columns.kinds.items() if name not in unused}

    @property
    def values(self) -> dict[str, Kind]:
        sources = [name for feature in self.features for name in feature.by]
        sources += [window.column for window in self.windows if window.column]
        sources += [name for name in self.age_names if name in self.columns.date]
        sources += [name for name in self.subgroups or () if name in self.columns.kinds]
        kinds, keys = self.reading.kinds, self.keys
        return self.own | {name: kinds[name] for name in sources if name not in keys}

    @property
    def reading(self) -> Schema:
        """Ids and labels are text, so 007 and 7 stay apart."""
        schema = super().reading
        ids = [name for name in self.id if name != self.time and name not in self.columns.date]
        matched = [name for f in self.features for name in f.by if name not in self.columns.date]
        text = [*ids, self.entity, *matched, self.label]
        schema.kinds.update({name: "category" for name in text if name})
        return schema


class Definition(TableSettings):
    """A table's settings, with the columns that each join brings. A model keeps its own."""

    joined: list[dict[str, Kind]] = []
    rows_a_day: float | None = None  # labelled or not, where a review budget needs it

    @classmethod
    def of(cls, settings: TableSettings, sides: dict[str, SideSettings], source: str = "") -> Self:
        joined = [_joined(join, sides[join.join], settings, source) for join in settings.joins]
        return cls.checked(settings.model_dump() | {"joined": joined}, source)

    @model_validator(mode="after")
    def _names_consistent(self) -> Self:
        require_distinct(
            [self.label, *self.roles, *self.own, *(name for name, _, _ in self._derived())],
            "would name two columns. Give one of the joins or windows a prefix.",
        )
        kinds = self.columns.kinds | self.inputs
        for name in self.ages:
            if kinds.get(name) != "date":
                raise ValueError(f"ages names {name!r}, which is no date column.")
        for name in self.subgroups or ():
            if name not in kinds:
                raise ValueError(f"subgroups names {name!r}, no column. {suggestion(name, kinds)}")
        return self

    def _derived(self) -> list[tuple[str, Kind, list[str]]]:
        """Each built feature's name and kind, and the table's columns that it is built from."""
        time = [self.time] if self.time else []
        found: list[tuple[str, Kind, list[str]]] = []
        for join, kinds in zip(self.joins, self.joined, strict=True):
            found += [(join.prefix + name, kind, join.by) for name, kind in kinds.items()]
        for window in self.windows:
            sources = [*window.by, *([window.column] if window.column else [])]
            found += [(name, "number", sources) for name in window.names.values()]
        found += [(name, "number", time) for name in self.calendar_names.values()]
        return found + [(age, "number", [name, *time]) for name, age in self.age_names.items()]

    @property
    def inputs(self) -> dict[str, Kind]:
        """All that the model sees."""
        kinds = self.reading.kinds
        own = {name: kinds[name] for name in self.own}
        return own | {name: kind for name, kind, _ in self._derived()}

    @property
    def table_columns(self) -> list[str]:
        """Of the training table, but for the label. A dropped column may be a subgroup."""
        return list(dict.fromkeys([*self.roles, *self.inputs, *(self.subgroups or ())]))

    def paced(self, time: np.ndarray | None, is_learned: np.ndarray) -> Self:
        """Rows newer than all learned ones do not count, so that they retrain nothing."""
        if time is None or not (self.review_budget and self.is_dated and is_learned.any()):
            return self
        seconds = time[time <= time[is_learned].max()] / 1e6
        return self.model_copy(update={"rows_a_day": daily_pace(seconds)})

    def only_built(self) -> Self:
        """The joins and windows, and no other input."""
        nothing = {"drop": list(self.columns.kinds), "calendar": [], "ages": [], "subgroups": []}
        return self.model_copy(update=nothing)

    def only_reported(self) -> Self:
        """What feeds report. Windows, ages and calendar parts grow and cycle by design."""
        built = {"features": self.joins, "calendar": [], "ages": [], "subgroups": []}
        return self.model_copy(update=built)

    def for_recipe(self) -> dict[str, Any]:
        """Without the settings whose change should retrain nothing."""
        return self.model_dump(exclude={*OPERATING, "keep", "expectations"})

    @property
    def use(self) -> tuple[ThresholdRule, list[str] | None]:
        """What the user asked of a model, other than its ranking."""
        return self.flagging, self.subgroups

    def sources(self, inputs: set[str]) -> set[str]:
        """The table's columns that these inputs come from."""
        built = {
            name for feature, _, names in self._derived() if feature in inputs for name in names
        }
        return (built | inputs).intersection(self.columns.kinds)

    @property
    def task(self) -> dict[str, Any]:
        """What a model's figures are figures of. Models of different tasks are not compared."""
        fields = {"label", "entity", "time", "label_delay", "unlabelled", "features"}
        task = self.model_dump(include=fields)
        return task | {"positive": label_key(self.positive), "inputs": self.inputs}


def _joined(join: Join, side: SideSettings, table: TableSettings, source: str) -> dict[str, Kind]:
    kinds, where = side.columns.kinds, f"pipelines/{join.join}.yaml"
    for name in [*join.keys, *(join.columns or [])]:
        if name not in kinds:
            raise SettingsError(
                f"{source}{where} has no column {name!r}. {suggestion(name, kinds)}"
            )
    wanted = "date" if table.is_dated else "number"
    for name in join.keys[len(join.by) :]:
        if table.time is None or kinds[name] != wanted:
            raise SettingsError(
                f"{source}{name!r} in {where} must be of the same kind as the table's time."
            )
    names = join.columns or [name for name in side.values if name not in join.keys]
    return {name: kinds[name] for name in names}
