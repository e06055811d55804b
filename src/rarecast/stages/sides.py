"""A side table's settings: drafted when a table first joins it, and fitting that table's."""

import logging
from pathlib import Path

from rarecast.errors import DataError, QuestionError, SettingsError
from rarecast.files import write_text
from rarecast.store.manifest import Checked
from rarecast.tables.layout import Layout
from rarecast.tables.reading import naming, read_cells
from rarecast.validation.drafting import Wishes, draft_side
from rarecast.validation.table_file import side_file
from rarecast.workspace.feature_settings import Join
from rarecast.workspace.paths import Table, oldest_first
from rarecast.workspace.settings import TableSettings
from rarecast.workspace.sources import SideSettings, Source

log = logging.getLogger(__name__)


def side_settings(side: Table, joining: TableSettings) -> SideSettings:
    if not side.settings.exists():
        _draft_from_data(side, next(j for j in joining.joins if j.join == side.name), joining)
    return SideSettings.load(side.settings)


def require_one_clock(
    table: Table, settings: TableSettings, sides: dict[str, SideSettings]
) -> None:
    """Local times compared with UTC would let a join see some hours of the future."""
    own = _in_utc(table, settings)
    for join in (join for join in settings.joins if join.time or join.available_at):
        side = Table(table.workspace, join.join)
        if settings.is_dated and {own, _in_utc(side, sides[side.name])} == {True, False}:
            placed, bare = (table, side) if own else (side, table)
            raise SettingsError(
                f"The times of {placed.name} have a zone and those of {bare.name} have none, so "
                f"the join cannot compare them. Set timezone in {bare.shown(bare.settings)}."
            )


def _in_utc(source: Table, settings: Source) -> bool | None:
    """None while it has no times."""
    zoned = (file.zoned for file in Checked.load(source.checked).accepted if file.zoned is not None)
    return bool(settings.timezone) or next(zoned, None)


def drafted_side(side: Table, path: Path, wishes: Wishes, by: list[str], times: list[str]) -> str:
    layout = Layout(wishes.sheet, wishes.member, wishes.header)
    with naming(path):
        settings = draft_side(read_cells(path, layout), wishes, by, times)
    file = settings.file.model_copy(update=vars(layout))
    heading = f"Settings for the side table {side.name}, which other tables join."
    return side_file(settings.model_copy(update={"file": file}), heading)


def _draft_from_data(side: Table, join: Join, joining: TableSettings) -> None:
    times, why = join.keys[len(join.by) :], "It has no files."
    for path in oldest_first(side.data):
        try:
            text = drafted_side(side, path, Wishes(timezone=joining.timezone), join.by, times)
        except QuestionError as question:
            raise SettingsError(
                f"{question} Answer with: rarecast add-side {side.name} {side.shown(path)} --by "
                f"{join.by[0]}"
            ) from None
        except DataError as error:
            why = str(error)
        else:
            write_text(side.settings, text)
            log.info("drafted %s from %s", side.shown(side.settings), path.name)
            return
    raise SettingsError(f"A join needs the side table in {side.shown(side.data)}/. {why}")
