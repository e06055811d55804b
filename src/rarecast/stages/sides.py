"""A side table's settings, drafted from its first file when a table first joins it."""

import logging
from pathlib import Path

from rarecast.errors import DataError, QuestionError, SettingsError
from rarecast.files import write_text
from rarecast.tables.layout import Layout
from rarecast.tables.reading import naming, read_cells
from rarecast.validation.drafting import Wishes, draft_side
from rarecast.validation.table_file import side_file
from rarecast.workspace.feature_settings import Join
from rarecast.workspace.paths import Table, data_files
from rarecast.workspace.settings import TableSettings
from rarecast.workspace.sources import SideSettings

log = logging.getLogger(__name__)


def side_settings(side: Table, joining: TableSettings) -> SideSettings:
    if not side.settings.exists():
        _draft_from_data(side, next(j for j in joining.joins if j.join == side.name), joining)
    return SideSettings.load(side.settings)


def drafted_side(side: Table, path: Path, wishes: Wishes, by: list[str], times: list[str]) -> str:
    layout = Layout(wishes.sheet, wishes.member, wishes.header)
    with naming(path):
        settings = draft_side(read_cells(path, layout), wishes, by, times)
    file = settings.file.model_copy(update=vars(layout))
    heading = f"Settings for the side table {side.name}, which other tables join."
    return side_file(settings.model_copy(update={"file": file}), heading)


def _draft_from_data(side: Table, join: Join, joining: TableSettings) -> None:
    times, why = join.keys[len(join.by) :], "It has no files."
    for path in sorted(data_files(side.data), key=lambda path: path.stat().st_mtime):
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
