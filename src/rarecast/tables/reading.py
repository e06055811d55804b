"""The one reader of users' files."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from rarecast.errors import DataError, SettingsError, suggestion
from rarecast.tables.cells import cells_of, file_content
from rarecast.tables.dates import DateOrder
from rarecast.tables.layout import Layout
from rarecast.tables.numbers import Decimal
from rarecast.tables.pairing import attach, beside_labels, read_labels
from rarecast.tables.schema import Schema, find_column

_PLAIN = Layout()


def read_table(
    path: str | Path,
    *,
    sheet: str | None = None,
    member: str | None = None,
    header: bool = True,
    labels: str | Path | None = None,
    id: str | Sequence[str] | None = None,
    date_order: DateOrder | None = None,
    decimal: Decimal | None = None,
    timezone: str | None = None,
) -> pd.DataFrame:
    """Delimited text, a workbook, Parquet, JSON Lines or ARFF, plain or in a gzip or zip file, as
    numbers, text and dates.

    `sheet`, `member`, `date_order` ("day-first" or "month-first") and `decimal` ("." or ",") are
    needed only where the file could be read several ways; the error says so. With `header=False`
    the columns are column_1, column_2 and so on.

    `labels` is a second file, or another member of the zip. Its columns are added by `id` if both
    files have that column or those columns, and otherwise by position. Ids stay text.

    Times with an offset are given in UTC. So are the others, if `timezone` ("Europe/Berlin") says
    where their clock was.
    """
    path, layout = Path(path), Layout(sheet, member, header)
    ids = [id] if isinstance(id, str) else list(id or ())
    with naming(path):
        if labels is None:
            cells = read_cells(path, layout)
        else:
            cells = read_cells(path, beside_labels(path, labels, layout))
            if (second := read_labels(path, labels, layout)) is None:
                raise DataError(f"There is no file of labels at {labels}. Check the path.")
            cells = attach(cells, second, ids)
        schema = Schema.infer(
            cells,
            text=[_id_column(name, cells) for name in ids],
            date_order=date_order,
            decimal=decimal,
            timezone=timezone,
        )
        typed = schema.impose(cells)
    for name in typed.unreadable:
        warnings.warn(f"{typed.describe_unreadable(name)} They are missing.", stacklevel=2)
    return typed.frame


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name in front of any complaint about its contents."""
    try:
        yield
    except DataError as error:
        error.args = (f"{path.name}: {error}",)
        raise


def read_cells(path: Path, layout: Layout = _PLAIN, *, salvage: bool = False) -> pd.DataFrame:
    """The file's rows under distinct names. Text is trimmed; empty cells and rows are gone.

    With `salvage`, a text file's ragged or cut rows are skipped instead of refused.
    """
    return read_placed_cells(path, layout, salvage=salvage).reset_index(drop=True)


def read_placed_cells(
    path: Path, layout: Layout = _PLAIN, *, salvage: bool = False
) -> pd.DataFrame:
    """The same, indexed by each row's place in the file, where rows of empty cells count."""
    return cells_of(file_content(path), layout, salvage=salvage)


def _id_column(name: str, cells: pd.DataFrame) -> str:
    if (found := find_column(name, cells.columns)) is None:
        raise SettingsError(f"There is no id column {name!r}. {suggestion(name, cells.columns)}")
    return found
