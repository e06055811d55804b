"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from rarecast.errors import SettingsError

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


def check_output(out: Path) -> None:
    # An output is renamed into place, which would replace a pipe or a device with a file.
    if out.exists() and not out.is_file():
        raise SettingsError(f"{out} is not a plain file. Give -o a file's name.")
    for root in (folder for folder in out.resolve().parents if (folder / "dvc.yaml").is_file()):
        if any(out.resolve().is_relative_to(root / name) for name in ("data", "inbox")):
            raise SettingsError(
                f"{out} would be taken for a table's own rows. Give -o another folder."
            )
