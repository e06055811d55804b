"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

TableName = Annotated[str, Argument(metavar="TABLE", help="The table's name.")]
AnyTable = Annotated[str | None, Argument(metavar="[TABLE]", help="One table; by default, all.")]
File = Annotated[Path, Argument(metavar="FILE", help="A CSV or Parquet file.")]
Label = Annotated[str, Option(metavar="COL", help="The column that says if the event happened.")]
Positive = Annotated[
    str | None, Option(metavar="VALUE", help="The event's label; by default, the rarer one.")
]
Id = Annotated[str | None, Option("--id", metavar="COL", help="The column that names each row.")]
Entity = Annotated[
    str | None,
    Option(metavar="COL", help="The patient, card or machine whose rows are never split up."),
]
Time = Annotated[
    str | None, Option(metavar="COL", help="When each row happened; the latest rows are the test.")
]
Drop = Annotated[list[str] | None, Option(metavar="COL", help="A column never to learn from.")]
DateOrder = Annotated[
    Literal["day-first", "month-first"] | None, Option(help="How to read 01/02/2024, if asked.")
]
Decimal = Annotated[Literal[".", ","] | None, Option(help="The decimal mark in 1,234, if asked.")]
