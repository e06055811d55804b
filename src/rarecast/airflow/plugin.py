"""The rarecast page of Airflow's UI. Airflow finds this through the package's entry point."""

from typing import Any

from airflow.plugins_manager import AirflowPlugin

from rarecast.airflow.configuration import PREFIX, path_of


async def _page(scope: Any, receive: Any, send: Any) -> None:
    # Every task loads the plugins too, and should not pay for importing a web server.
    from rarecast.airflow.page import app

    await app(scope, receive, send)


class RarecastPlugin(AirflowPlugin):
    name = "rarecast"
    fastapi_apps = [{"app": _page, "url_prefix": PREFIX, "name": "rarecast"}]
    external_views = [
        {
            "name": "rarecast",
            "href": path_of(f"{PREFIX}/"),
            "destination": "nav",
            "url_route": "rarecast",
            "nav_top_level": True,
        }
    ]
