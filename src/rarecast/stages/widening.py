"""`rarecast schema update`: takes up the columns that later files have brought."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rarecast.errors import listing
from rarecast.stages.intake import received_files
from rarecast.store.manifest import Checked
from rarecast.tables.codec import as_text
from rarecast.tables.dates import DateOrder
from rarecast.tables.labels import read_events
from rarecast.tables.schema import Schema, name_key
from rarecast.validation.screening import screen_columns
from rarecast.workspace.ledger import Ledger
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table
from rarecast.workspace.settings import TableSettings
from rarecast.workspace.sources import SideSettings, Source
from rarecast.workspace.yaml_files import editing


def take_up_columns(source: Table, is_side: bool, date_order: DateOrder | None) -> list[str]:
    """New columns are screened as a first file's are. Returns what was decided."""
    settings = (SideSettings if is_side else TableSettings).load(source.settings)
    with locked(source.workspace, f"{source.name}.store"):
        pieces = list(_new_cells(source, settings))
    if not pieces:
        return []
    cells = pd.concat([new for new, _ in pieces], ignore_index=True)
    known = pd.concat([old for _, old in pieces], ignore_index=True)
    schema = Schema.infer(cells, date_order=date_order, timezone=settings.timezone)
    events, time = np.full(len(cells), np.nan), None
    if isinstance(settings, TableSettings):
        time = known.get(settings.time)
        if settings.label in known:
            labels, _ = read_events(known[settings.label], settings.positive, settings.negative)
            events = labels.to_numpy(dtype=float, na_value=np.nan)
    screened = screen_columns(schema.impose(cells).frame, events, time)

    with editing(source.settings) as content:
        columns = content["columns"]
        for name, kind in schema.kinds.items():
            if not columns.get(kind):
                columns[kind] = {} if kind == "date" else []
            if kind == "date":
                columns[kind][name] = schema.date_orders[name]
            else:
                columns[kind].append(name)
        if screened.left_out:
            listed = content.get("drop")
            content["drop"] = (
                listed if isinstance(listed, list) and listed else settings.drop.copy()
            )
            content["drop"].extend(screened.left_out)
    return [f"{source.name}: added {listing(schema.kinds, 12)}.", *screened.notes]


def _new_cells(source: Table, settings: Source) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """For each accepted file with new columns: those as text, and the known ones typed."""
    extra = {f.hash: f.extra for f in Checked.load(source.checked).accepted if not f.labels_only}
    spelling: dict[str, str] = {}
    for one in received_files(source, settings, Ledger.load(source.ledger)):
        if names := extra.get(one.arrival.hash):
            cells = one.cells(source, settings)
            new = {spelling.setdefault(name_key(n), n): as_text(cells[n]) for n in names}
            yield pd.DataFrame(new), settings.reading.impose(cells).frame
