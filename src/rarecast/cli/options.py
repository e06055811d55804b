"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rarecast.errors import SettingsError

TableName = Annotated[str, Argument(metavar="TABLE", help="The table's name.")]
AnyTable = Annotated[str | None, Argument(metavar="[TABLE]", help="One table; by default, all.")]
File = Annotated[Path, Argument(metavar="FILE", help="CSV, Excel, Parquet or JSON Lines.")]
Json = Annotated[bool, Option("--json", help="For programs.")]
Reason = Annotated[str, Option(metavar="TEXT", help="Why, for the record.")]


def check_output(out: Path) -> None:
    # An output is renamed into place, which would replace a pipe or a device with a file.
    if out.exists() and not out.is_file():
        raise SettingsError(f"{out} is not a plain file. Give -o a file's name.")
    for root in (folder for folder in out.resolve().parents if (folder / "dvc.yaml").is_file()):
        if any(out.resolve().is_relative_to(root / name) for name in ("data", "inbox")):
            raise SettingsError(
                f"{out} would be taken for a table's own rows. Give -o another folder."
            )
