"""How a folder's files are read and checked: what a table and a side table both set."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from rarecast.errors import listing, suggestion
from rarecast.tables.codec import Kind
from rarecast.tables.dates import DateOrder
from rarecast.tables.layout import Layout
from rarecast.tables.numbers import Decimal
from rarecast.tables.schema import Schema, name_key
from rarecast.workspace.file_names import LABELS_BESIDE, label_pairs
from rarecast.workspace.origins import Origin
from rarecast.workspace.sections import Names, Section, Text, Zone


class FileSettings(Section):
    sheet: Text | None = None
    member: Text | None = None
    header: bool = True
    # Of a file with no header, which only this can tell from a shifted one.
    width: int | None = None
    labels: Text | None = None  # a member of each zip, or LABELS_BESIDE

    @property
    def layout(self) -> Layout:
        return Layout(self.sheet, self.member, self.header)

    def labels_among(self, paths: Iterable[Path]) -> dict[Path, Path]:
        """For each file whose labels lie beside it, their file."""
        return label_pairs(paths) if self.labels == LABELS_BESIDE else {}


class Columns(Section):
    number: list[Text] = []
    category: list[Text] = []
    date: dict[Text, DateOrder] = {}

    @property
    def names(self) -> list[str]:
        return [*self.number, *self.category, *self.date]

    @property
    def kinds(self) -> dict[str, Kind]:
        kinds: dict[str, Kind] = dict.fromkeys(self.number, "number")
        kinds.update(dict.fromkeys(self.category, "category"))
        kinds.update(dict.fromkeys(self.date, "date"))
        return kinds


class Source(Section):
    format: Literal[1] = 1
    drop: Names = []
    expectations: list[dict[str, Any]] = []
    file: FileSettings = FileSettings()
    # No record or recipe keeps it, and a change of it reads nothing again.
    source: Origin | None = Field(default=None, exclude=True)
    timezone: Zone | None = None
    decimal: Decimal = "."
    missing: Names = []
    columns: Columns

    @model_validator(mode="after")
    def _columns_consistent(self) -> Self:
        require_distinct(self.columns.names, "may be listed only once in columns.")
        self._require_columns("drop", self.drop)
        return self

    def _require_columns(self, role: str, names: Iterable[str]) -> None:
        kinds = self.columns.kinds
        for name in names:
            if name not in kinds:
                raise ValueError(
                    f"{role} names {name!r}, not in columns. {suggestion(name, kinds)}"
                )

    @property
    def keys(self) -> list[str]:
        """The columns that say which row is which; no file of rows may lack them."""
        raise NotImplementedError

    @property
    def times(self) -> list[str]:
        """The dates among the keys."""
        return [name for name in self.keys if name in self.columns.date]

    @property
    def values(self) -> dict[str, Kind]:
        """The other columns in use, which a file may lack."""
        unused = {*self.drop, *self.keys}
        return {name: kind for name, kind in self.columns.kinds.items() if name not in unused}

    @property
    def reading(self) -> Schema:
        missing = tuple(self.missing)
        return Schema(self.columns.kinds, self.columns.date, self.decimal, missing, self.timezone)


class SideSettings(Source):
    """pipelines/<side table>.yaml. A side table has no label, and other tables join it."""

    key_columns: Names

    @model_validator(mode="after")
    def _keys_listed(self) -> Self:
        self._require_columns("key_columns", self.key_columns)
        return self

    @property
    def keys(self) -> list[str]:
        return self.key_columns


def require_distinct(names: list[str], complaint: str) -> None:
    times_used = Counter(map(name_key, names))
    if twice := {name: None for name in names if times_used[name_key(name)] > 1}:
        raise ValueError(f"{listing(twice)} {complaint}")
