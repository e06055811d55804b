"""Where in a file its table is."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    sheet: str | None = None  # of a workbook
    member: str | None = None  # of a zip: a full name, a base name or a glob
    header: bool = True  # whether delimited text or a sheet names its columns
