"""The entries under `features` in a table's file."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from rarecast.workspace.sections import Names, Section, Span, Text

Stat = Literal["count", "sum", "mean", "min", "max", "std", "distinct", "time_since_last"]
CalendarPart = Literal["hour", "weekday", "day", "month"]
ARITHMETIC = ("sum", "mean", "min", "max", "std")


class Join(Section):
    """The latest values of a side table that were true and known at the row's time."""

    join: Text
    by: Names = Field(min_length=1)
    time: Text | None = None
    available_at: Text | None = None
    columns: Names | None = None
    prefix: Text = ""

    @property
    def keys(self) -> list[str]:
        return [*self.by, *(name for name in (self.time, self.available_at) if name)]


class Window(Section):
    """Statistics of the earlier rows that share `by`."""

    window: Span
    by: Names = Field(min_length=1)
    column: Text | None = None
    stats: Annotated[list[Stat], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)] = [
        "count"
    ]
    prefix: Text = ""

    @model_validator(mode="after")
    def _has_column(self) -> Self:
        if self.column is None and not set(self.stats) <= {"count", "time_since_last"}:
            raise ValueError("Only count and time_since_last work without a column. Name one.")
        return self

    @property
    def names(self) -> dict[Stat, str]:
        subject = self.column or "_".join(self.by)
        return {stat: f"{self.prefix}{subject}_{stat}_{self.window}" for stat in self.stats}


def _kind_of_entry(entry: Any) -> str | None:
    fields = entry if isinstance(entry, dict) else getattr(entry, "__dict__", {})
    return next((kind for kind in ("join", "window") if kind in fields), None)


Feature = Annotated[
    Annotated[Join, Tag("join")] | Annotated[Window, Tag("window")],
    Discriminator(
        _kind_of_entry,
        custom_error_type="feature",
        custom_error_message="Each entry begins with `- join:` or `- window:`",
    ),
]
