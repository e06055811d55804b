"""Adds a table, or a side table, from its first files."""

from pathlib import Path

from rarecast.errors import SettingsError
from rarecast.files import write_text
from rarecast.stages.first_file import FirstFile, read_first_file
from rarecast.stages.sides import drafted_side
from rarecast.validation.drafting import Wishes
from rarecast.validation.table_file import table_file
from rarecast.workspace.ledger import Admission, Ledger
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table, is_data_name
from rarecast.workspace.receiving import cache_data, receive
from rarecast.workspace.yaml_files import editing


def add_table(table: Table, path: Path, wishes: Wishes) -> FirstFile:
    _require_new(table, path)
    first = read_first_file(path, wishes)
    heading = f"Settings for {table.name}. Edit them, then run `dvc repro`."
    with locked(table.workspace, "workspace"):
        _require_new(table, path)
        start_source(table, first.files, table_file(first.settings, heading, first.reasons))
        list_table(table)
        cache_data(table.workspace)
    return first


def add_side(side: Table, path: Path, wishes: Wishes, by: list[str]) -> None:
    _require_new(side, path)
    text = drafted_side(side, path, wishes, by, [wishes.time] if wishes.time else [])
    with locked(side.workspace, "workspace"):
        start_source(side, {path.name: path}, text)
        cache_data(side.workspace)


def start_source(table: Table, files: dict[str, Path], settings_text: str) -> None:
    if table.settings.exists() and table.settings.read_text(encoding="utf-8") != settings_text:
        raise SettingsError(
            f"{table.shown(table.settings)} exists and would be overwritten. To use it, list "
            f"{table.name} in params.yaml; to draft it anew, delete it."
        )
    for name, path in files.items():
        receive(table, path, name)
    ledger = Ledger.load(table.ledger)
    # The first has nothing to be compared with. Any others are compared with it in the first run.
    first, *_ = ledger.take_stock(table)
    first.admission = first.admission or Admission(at=first.arrived_at, load=0)
    ledger.save(table.ledger)
    table.inbox.mkdir(parents=True, exist_ok=True)
    write_text(table.settings, settings_text)


def list_table(table: Table) -> None:
    """This comes last: until params.yaml lists the table, the same command can be run again."""
    with editing(table.workspace.params) as params:
        params["tables"] = [*params["tables"], table.name]


def _require_new(table: Table, path: Path) -> None:
    if table.name.lower() in map(str.lower, table.workspace.table_names()):
        raise SettingsError(
            f"There is already a table {table.name!r}. Put further files in "
            f"{table.shown(table.data)}/, or choose another name."
        )
    if path.is_file() and not is_data_name(path.name):
        raise SettingsError(f"Runs skip {path.name!r} as hidden or unfinished. Rename it.")
