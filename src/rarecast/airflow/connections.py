"""Hands a source's Airflow connection to the command that pulls it, in its environment."""

import os
from contextlib import suppress

from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowException, AirflowNotFoundException

from rarecast.workspace.origins import origin_of
from rarecast.workspace.paths import Table


def export_connections(table: Table) -> None:
    """One that Airflow lacks is left to the environment, and then to the pull's own alert."""
    for origin in map(origin_of, (*table.sides(), table)):
        if origin and origin.connection:
            with suppress(AirflowNotFoundException):
                connection = Connection.get(origin.connection)
                os.environ[origin.variable] = (
                    _address(connection) if origin.sql else connection.get_uri()
                )


def _address(connection: Connection) -> str:
    """The database's provider knows its driver. Without one, the connection's URI must do."""
    try:
        return str(connection.get_hook().sqlalchemy_url.render_as_string(hide_password=False))
    except AirflowException, AttributeError, NotImplementedError:
        return connection.get_uri()
