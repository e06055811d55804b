"""A table's `source:`, from which each run pulls rows into its inbox."""

import os
import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from rarecast.errors import SettingsError
from rarecast.workspace.paths import Table
from rarecast.workspace.sections import Section, Span, Text
from rarecast.workspace.yaml_files import read_yaml


class Origin(Section):
    sql: str | None = None
    watermark: Text | None = None  # a column that grows as rows are added or changed
    start: Annotated[Text, BeforeValidator(str)] | None = None
    lookback: Span | None = None
    s3: str | None = None
    connection: Text | None = None

    @model_validator(mode="before")
    @classmethod
    def _keeps_no_secret(cls, given: Any) -> Any:
        """Before any message could quote it."""
        values = [given.get("connection"), given.get("s3")] if isinstance(given, dict) else [given]
        if any(re.search(r"://[^/]*@", str(value)) for value in values):
            raise ValueError("A login does not belong in this file. Name a connection instead.")
        return given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.sql) == bool(self.s3):
            raise ValueError("Give either sql or s3.")
        if self.s3 and not re.fullmatch(r"s3://[^/]+(/.*)?", self.s3):
            raise ValueError("Write s3 as s3://bucket/prefix/.")
        if self.sql and not self.connection:
            raise ValueError("sql needs a connection.")
        if self.connection and not re.fullmatch(r"[\w.-]+", self.connection):
            raise ValueError("connection is a name, such as warehouse, and not an address.")
        if (self.watermark and self.s3) or ((self.start or self.lookback) and not self.watermark):
            raise ValueError("start and lookback go with a watermark, and that with sql.")
        return self

    @property
    def variable(self) -> str:
        return "RARECAST_CONN_" + re.sub(r"\W", "_", self.connection or "").upper()

    @property
    def address(self) -> str | None:
        if self.connection and self.variable not in os.environ:
            raise SettingsError(
                f"The connection {self.connection!r} is not set. Add it in Airflow, or set "
                f"{self.variable}."
            )
        return os.environ[self.variable] if self.connection else None


def origin_of(table: Table) -> Origin | None:
    # A wide table's file is slow to parse, and every run asks this.
    if not (table.settings.is_file() and b"source" in table.settings.read_bytes()):
        return None
    content, where = read_yaml(table.settings), f"{table.shown(table.settings)}: Under source: "
    if content.get("source") is None:
        return None
    origin = Origin.checked(content["source"], where)
    if origin.watermark and content.get("delivery") == "snapshot":
        raise SettingsError(
            f"{where}A watermark pulls only new rows, which under `delivery: snapshot` would "
            "replace the whole table. Remove one of the two."
        )
    return origin
