"""pipelines/<table>.yaml: all that a user sets for one table."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from rarecast.classifier.options import Augmentation
from rarecast.errors import SettingsError, listing, suggestion
from rarecast.models.design import Device, LossName, Preset, Seriation
from rarecast.tables.codec import Kind
from rarecast.tables.dates import DateOrder
from rarecast.tables.labels import label_key
from rarecast.tables.numbers import Decimal
from rarecast.tables.schema import Schema, name_key
from rarecast.workspace.yaml_files import read_yaml

# YAML reads 1 and true as a number and a flag; as names and labels they are text.
Text = Annotated[str, BeforeValidator(lambda v: str(v) if isinstance(v, int | float) else v)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(
                    f"Unknown setting {key!r}. {suggestion(str(key), cls.model_fields)}"
                )
        # A key with nothing after it is as good as absent.
        return {key: value for key, value in given.items() if value is not None}


class ModelSettings(_Section):
    preset: Preset = "default"
    time_budget: float | None = Field(default=None, gt=0)
    augmentation: Augmentation = "auto"
    rules: list[Text] = []
    seriation: Seriation = "auto"
    positional_embedding: bool = True
    loss: LossName = "auto"
    device: Device = "auto"
    seed: int = Field(default=0, ge=0, lt=2**32)


class Columns(_Section):
    number: list[Text] = []
    category: list[Text] = []
    date: dict[Text, DateOrder] = {}

    @property
    def kinds(self) -> dict[str, Kind]:
        kinds: dict[str, Kind] = dict.fromkeys(self.number, "number")
        kinds.update(dict.fromkeys(self.category, "category"))
        kinds.update(dict.fromkeys(self.date, "date"))
        return kinds


class TableSettings(_Section):
    format: Literal[1] = 1
    label: Text
    positive: Text
    negative: list[Text] = Field(min_length=1)
    id: Text | None = None
    entity: Text | None = None
    time: Text | None = None
    drop: list[Text] = []
    model: ModelSettings = ModelSettings()
    decimal: Decimal = "."
    missing: list[Text] = []
    columns: Columns

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        kinds = self.columns.kinds
        listed = [self.label, *self.columns.number, *self.columns.category, *self.columns.date]
        times_listed = Counter(map(name_key, listed))
        if twice := {name: None for name in listed if times_listed[name_key(name)] > 1}:
            raise ValueError(f"{listing(twice)} may be listed only once, as label or in columns.")
        for role, name in [*self.roles.items(), *(("drop", name) for name in self.drop)]:
            if name not in kinds:
                raise ValueError(
                    f"{role} names {name!r}, not in columns. {suggestion(name, kinds)}"
                )
        if self.time is not None and self.reading.kinds[self.time] == "category":
            raise ValueError(
                f"time must be a date or number column, other than the id and the entity, "
                f"and {self.time!r} is not."
            )
        if label_key(self.positive) in map(label_key, self.negative):
            raise ValueError("positive is also listed under negative. Remove it there.")
        if not self.features:
            raise ValueError("No column is left to learn from. Take one out of drop.")
        return self

    @property
    def roles(self) -> dict[str, str]:
        named = {"id": self.id, "entity": self.entity, "time": self.time}
        return {role: name for role, name in named.items() if name is not None}

    @property
    def features(self) -> dict[str, Kind]:
        unused = {*self.drop, *self.roles.values()}
        return {name: kind for name, kind in self.columns.kinds.items() if name not in unused}

    @property
    def reading(self) -> Schema:
        """How files are read. Ids and labels are text, so 007 and 7 stay apart."""
        kinds = self.columns.kinds
        kinds.update({name: "category" for name in (self.id, self.entity, self.label) if name})
        return Schema(kinds, self.columns.date, self.decimal, tuple(self.missing))

    @property
    def task(self) -> dict[str, Any]:
        """What a model's figures are figures of. Models of different tasks are not compared."""
        fields = self.model_dump(include={"label", "entity", "time"})
        return fields | {"positive": label_key(self.positive), "features": self.features}

    @classmethod
    def checked(cls, content: dict[str, Any], source: str) -> Self:
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            faults = " ".join(map(_sentence, error.errors()))
            raise SettingsError(f"{source}{faults}") from None

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.checked(read_yaml(path), f"pipelines/{path.name}: ")


def _sentence(fault: ErrorDetails) -> str:
    where = ".".join(map(str, fault["loc"]))
    if fault["type"] == "value_error":
        return f"{f'Under {where}: ' if where else ''}{fault['ctx']['error']}"
    if fault["type"] == "missing":
        return f"{where} is not set. Set it, as `rarecast add` does."
    return f"{where} is {fault['input']!r:.60}. {fault['msg']}."
