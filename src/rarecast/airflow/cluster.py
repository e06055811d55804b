"""`rarecast cluster-init`: what docker/compose.yaml's services need before they start.

All of it is named by their environment, and all of it can be done again.
"""

import os
from pathlib import Path

import sqlalchemy

from rarecast.airflow.home import PASSWORDS, USER, add_banners, prepare_database
from rarecast.errors import SettingsError
from rarecast.files import write_json, write_text
from rarecast.pulling.objects import connect
from rarecast.workspace.paths import Workspace
from rarecast.workspace.tools import dvc

_MLFLOW_AUTH = """\
[mlflow]
default_permission = READ
database_uri = {database}
admin_username = {user}
authorization_function = mlflow.server.auth:authenticate_request_basic_auth
auth_cache_ttl_seconds = 60
"""


def prepare_cluster(workspace: Workspace) -> None:
    home, bucket = Path(_given("AIRFLOW_HOME")), _given("RARECAST_BUCKET")
    server = sqlalchemy.make_url(_given("AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"))
    _create_databases(server, [str(server.database), "mlflow", "mlflow_auth"])
    endpoint = _given("AWS_ENDPOINT_URL")
    connect(None, allow_bucket_creation=True).create_dir(bucket)

    # config.local stays out of git, so a laptop's clone is not pointed here.
    remote = f"s3://{bucket}/dvc"
    dvc(workspace, "remote", "add", "--local", "--force", "--default", "cluster", remote)
    dvc(workspace, "remote", "modify", "--local", "cluster", "endpointurl", endpoint)
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    add_banners(home)
    write_json(home / PASSWORDS, {USER: _given("AIRFLOW_PASSWORD")})
    logins = server.set(database="mlflow_auth").render_as_string(hide_password=False)
    write_text(home / "mlflow_auth.ini", _MLFLOW_AUTH.format(database=logins, user=USER))
    prepare_database(_given("AIRFLOW__RARECAST__NIGHTLY_POOL"), _given("NIGHTS_AT_ONCE"))


def _create_databases(server: sqlalchemy.URL, names: list[str]) -> None:
    engine = sqlalchemy.create_engine(server.set(database="postgres"), isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        existing = set(connection.scalars(sqlalchemy.text("select datname from pg_database")))
        for name in (name for name in names if name not in existing):
            connection.exec_driver_sql(
                f"create database {engine.dialect.identifier_preparer.quote(name)}"
            )


def _given(name: str) -> str:
    if not (value := os.environ.get(name)):
        raise SettingsError(f"{name} is not set. docker/compose.yaml sets all that this needs.")
    return value
