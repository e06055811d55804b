"""A received file's cells, found where its table's settings say."""

from pathlib import Path

from rarecast.errors import DataError
from rarecast.tables.codec import as_text
from rarecast.tables.labels import read_events
from rarecast.tables.pairing import attach, beside_labels, read_labels
from rarecast.tables.reading import read_placed_cells
from rarecast.tables.schema import find_column
from rarecast.tables.spilling import Frame
from rarecast.tables.streaming import read_spilling
from rarecast.workspace.file_names import LABELS_BESIDE
from rarecast.workspace.settings import TableSettings
from rarecast.workspace.sources import FileSettings, Source


def load_cells(
    path: Path,
    settings: Source,
    beside: Path | None = None,
    *,
    plain: bool = False,
    salvage: bool = False,
    may_spill: bool = False,
) -> Frame:
    """Indexed by each row's place in the file. A `plain` one has a header and its own labels."""
    file = FileSettings() if plain else settings.file
    second = beside if file.labels == LABELS_BESIDE else file.labels
    layout = beside_labels(path, second, file.layout) if second else file.layout
    cells = (read_spilling if may_spill else read_placed_cells)(path, layout, salvage=salvage)
    if not file.header and file.width:
        cells = _named_by_position(cells, file.width, settings)
    labels = read_labels(path, second, file.layout) if second else None
    if labels is None or not isinstance(settings, TableSettings):
        return cells
    ids = [find_column(name, cells.columns) or name for name in settings.id]
    return attach(cells, labels, ids).set_axis(cells.index)


def _named_by_position(cells: Frame, width: int, table: Source) -> Frame:
    names = [f"column_{position}" for position in range(1, width + 1)]
    if isinstance(table, TableSettings) and cells.shape[1] == width - 1 and table.label in names:
        # If labels stand in the label's place, it is some other column that is gone.
        there = [as_text(cells[name]) for name in cells.columns[names.index(table.label) :][:1]]
        if all(read_events(text, table.positive, table.negative)[1].size for text in there):
            names.remove(table.label)
    if cells.shape[1] != len(names):
        raise DataError(
            f"It has {cells.shape[1]} columns, and this table's files have {width}. With no "
            "header, nothing says which is which. Export it with all of them."
        )
    return cells.set_axis(names, axis=1)
