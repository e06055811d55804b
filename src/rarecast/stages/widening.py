"""`rarecast schema update`: takes up the columns that later files have brought."""

import numpy as np
import pandas as pd

from rarecast.errors import listing
from rarecast.stages.intake import received_files
from rarecast.store.manifest import Checked
from rarecast.store.opening import stored_definition
from rarecast.store.parts import Log
from rarecast.store.rows import Rows
from rarecast.tables.codec import as_text
from rarecast.tables.dates import DateOrder
from rarecast.tables.keys import ROW
from rarecast.tables.numbers import decimal_mark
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
        cells = _new_cells(source, settings)
        if cells.columns.empty:
            return []
        events, time = np.full(len(cells), np.nan), None
        if isinstance(settings, TableSettings):
            cells, events, time = _as_stored(source, settings, cells)
    cells = cells.mask(cells.isin(settings.missing)).reset_index(drop=True)
    schema = Schema.infer(
        cells,
        date_order=date_order,
        decimal=decimal_mark((values for _, values in cells.items()), settings.decimal),
        timezone=settings.timezone,
    )
    taken = _names_in_use(source)
    clashes = [name for name in cells if name_key(name) in taken]
    screened = screen_columns(schema.impose(cells).frame.drop(columns=clashes), events, time)
    notes = [f"Left out {listing(clashes, 8)}: a feature has that name."] * bool(clashes)

    with editing(source.settings) as content:
        columns = content["columns"]
        for name, kind in schema.kinds.items():
            if not columns.get(kind):
                columns[kind] = {} if kind == "date" else []
            if kind == "date":
                columns[kind][name] = schema.date_orders[name]
            else:
                columns[kind].append(name)
        if left_out := [*clashes, *screened.left_out]:
            listed = content.get("drop")
            content["drop"] = (
                listed if isinstance(listed, list) and listed else settings.drop.copy()
            )
            # At the top, as the comments and blank lines after the list hang on its last item.
            for place, name in enumerate(left_out):
                content["drop"].insert(place, name)
    return [f"{source.name}: added {listing(schema.kinds, 12)}.", *notes, *screened.notes]


def _new_cells(source: Table, settings: Source) -> pd.DataFrame:
    """The accepted files' new columns as text, indexed by position in the log."""
    accepted = Checked.load(source.checked).accepted
    received = received_files(source, settings, Ledger.load(source.ledger))
    by_hash = {one.arrival.hash: one for one in received}
    spelling: dict[str, str] = {}
    pieces = []
    for file, end in zip(accepted, np.cumsum([file.rows for file in accepted]), strict=True):
        if file.extra and file.rows and not file.labels_only and file.hash in by_hash:
            places = Log.of(source.parts, [file]).read({ROW: "number"})[ROW] - 1
            cells = by_hash[file.hash].cells(source, settings).loc[places]
            new = {spelling.setdefault(name_key(n), n): as_text(cells[n]) for n in file.extra}
            pieces.append(pd.DataFrame(new).set_axis(range(end - file.rows, end)))
    return pd.concat(pieces).astype("str") if pieces else pd.DataFrame()


def _as_stored(
    table: Table, settings: TableSettings, cells: pd.DataFrame
) -> tuple[pd.DataFrame, np.ndarray, pd.Series | None]:
    """Each stored row once, however many snapshots repeat it, with its time and any late label."""
    rows = Rows.of(Log.of(table.parts, Checked.load(table.checked).accepted), settings)
    keys = pd.Series(rows.keys[cells.index], cells.index).drop_duplicates(keep="last")
    last = rows.versions.drop_duplicates("key", keep="last")
    stored = last.iloc[pd.Index(last["key"]).get_indexer(keys)]
    events, time = stored["event"].to_numpy(), None
    if settings.unlabelled == "negative":
        events = np.nan_to_num(events)
    if name := settings.time:
        time = rows.gather(stored, {name: settings.reading.kinds[name]})[name]
    return cells.loc[keys.index], events, time


def _names_in_use(source: Table) -> set[str]:
    """A new column under such a name would stop the table, or one that joins it."""
    names = set()
    for table in source.workspace.tables():
        checked = Checked.load(table.checked)
        if table != source and source.name not in checked.sides:
            continue
        definition = stored_definition(checked)
        joins = [j for j in definition.joins if j.join == source.name and j.columns is None]
        prefixes = [""] if table == source else [join.prefix for join in joins]
        names |= {
            name_key(name.removeprefix(prefix))
            for name in (definition.label, *definition.roles, *definition.inputs)
            for prefix in prefixes
            if name.startswith(prefix)
        }
    return names
