"""The dashboard's banners. In airflow_local_settings.py: DASHBOARD_UIALERTS = Banners()"""

from collections.abc import Iterator
from typing import Any

from rarecast.airflow.markdown import as_text
from rarecast.errors import RarecastError, counted

_MOST_BANNERS = 5
_GRAVE = ("failure", "silence", "performance")


class Banners(list[Any]):
    """Airflow walks this list for each page load, so it is never stale."""

    def __iter__(self) -> Iterator[Any]:
        # Airflow reads its local settings before most of it can be imported.
        from airflow.api_fastapi.common.types import UIAlert

        yield from super().__iter__()
        for text, is_grave in _banners():
            yield UIAlert(text=text, category="error" if is_grave else "warning")


def _banners() -> list[tuple[str, bool]]:
    """It never raises, since the whole UI would then fail to load."""
    from rarecast.airflow.configuration import path_of, report_page, served_workspace
    from rarecast.stages.status import open_alerts

    try:
        tables = served_workspace().tables()
    except (RarecastError, OSError) as error:
        return [(f"**rarecast** cannot read its workspace. {as_text(str(error))}", True)]
    found, page = [], path_of("/plugin/rarecast")
    for table in tables:
        try:
            alerts = [alert.shown() for alert in open_alerts(table)]
        except (RarecastError, OSError) as error:
            found.append(("~", f"**Damage in {as_text(table.name)}.** {as_text(str(error))}", True))
            continue
        for alert in alerts:
            title = as_text(f"{alert['kind'].replace('_', ' ').capitalize()} in {table.name}.")
            links = f"[Report]({path_of(report_page(table, alert))}) · [Acknowledge]({page})"
            text = f"**{title}** {as_text(alert['message'])} {links}"
            found.append((alert["raised_at"], text, alert["kind"] in _GRAVE))
    newest = [(text, is_grave) for _, text, is_grave in sorted(found, reverse=True)]
    if rest := newest[_MOST_BANNERS:]:
        newest[_MOST_BANNERS:] = [(f"[And {counted(len(rest), 'older alert')}]({page}).", False)]
    return newest
