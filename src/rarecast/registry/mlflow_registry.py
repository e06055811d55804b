"""Each challenger as a version in MLflow, and the `champion` alias."""

import logging
import os
import shutil
import sqlite3
import warnings
from contextlib import closing
from importlib.metadata import version as installed_version
from pathlib import Path

import mlflow
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema
from sqlalchemy.exc import SQLAlchemyError

from rarecast.registry.history import CARD, Card, Decision
from rarecast.registry.model_card import model_card
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table
from rarecast.workspace.tools import git, shared_registry

ALIAS = "champion"
_TYPES = {"number": "double", "category": "string", "date": "datetime"}
_HERE = Path(__file__).parent
FAULTS = (MlflowException, SQLAlchemyError, sqlite3.Error, OSError)
_PATH_COLUMNS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


class Registry:
    def __init__(self, table: Table) -> None:
        logging.getLogger("mlflow").setLevel(logging.ERROR)
        logging.getLogger("alembic").setLevel(logging.ERROR)
        os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
        # MLflow's own retries would hold a night up for minutes.
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
        # An input example would put a user's row into the registry.
        warnings.filterwarnings("ignore", message=".*An input example was not provided")
        self._name, self._workspace = table.name, table.workspace
        store = table.workspace.store
        shared = shared_registry()
        mlflow.set_tracking_uri(shared or f"sqlite:///{table.workspace.registry}")
        self._own_folder = None if shared else store / "mlflow" / self._name
        if not shared:
            # MLflow has just exported our own choice, which would pass for the user's.
            os.environ.pop("MLFLOW_TRACKING_URI", None)
        # Of two processes that create the database at once, one crashes.
        with locked(table.workspace, "registry"):
            if not shared and table.workspace.registry.exists():
                _follow_move(table.workspace.registry, store / "mlflow")
            self._client = mlflow.MlflowClient()
            found = self._client.get_experiment_by_name(self._name)
            self._experiment = (
                found.experiment_id
                if found
                else self._client.create_experiment(
                    self._name, self._own_folder.as_uri() if self._own_folder else None
                )
            )
            if not self._client.search_registered_models(f"name = '{self._name}'"):
                self._client.create_registered_model(self._name)

    def register(self, model: Path, card: Card, after: int) -> int:
        """The challenger's version, which is above `after`. A retry finds the one it made."""
        version = max(self._versions(card.identity), default=0)
        if version > after:
            return version

        settings = card.definition
        inputs = [ColSpec(_TYPES[kind], name) for name, kind in settings.inputs.items()]
        outputs = [ColSpec("double", "probability"), ColSpec("long", "flag")]
        libraries = card.recipe["libraries"].items()
        revision = {"code": card.recipe["code"]} | self._revision()
        tags = {"challenger": card.identity, "data": card.training_hash} | revision
        tags |= {"auprc": f"{card.metrics['auprc']:.3f}"}
        description = model_card(self._name, card, revision)
        with mlflow.start_run(experiment_id=self._experiment, tags=tags) as run:
            mlflow.log_params(settings.model.model_dump() | {"chosen": card.augmentation})
            mlflow.log_metrics(card.metrics)
            mlflow.log_dict(card.model_dump(mode="json"), CARD)
            mlflow.log_text(description, "model_card.md")
            logged = mlflow.pyfunc.log_model(
                name="model",
                python_model=str(_HERE / "pyfunc_model.py"),
                artifacts={"model": str(model)},
                code_paths=[str(_HERE.parent)],
                signature=ModelSignature(Schema([*inputs]), Schema([*outputs])),
                pip_requirements=[f"{name}=={v.partition('+')[0]}" for name, v in libraries],
            )
        # A registry that is newer than the history counts from 1 again; no number is used twice.
        while version <= after:
            made = self._client.create_model_version(
                self._name,
                logged.model_uri,
                run.info.run_id,
                tags,
                description=description,
                model_id=logged.model_id,
            )
            if (version := int(made.version)) <= after:
                self._client.delete_model_version(self._name, made.version)
        return version

    def identities(self) -> set[str]:
        found = self._client.search_model_versions(f"name = '{self._name}'")
        return {version.tags.get("challenger", "") for version in found}

    def aliased(self) -> str | None:
        """The champion's identity, as the registry has it."""
        if (version := self._client.get_registered_model(self._name).aliases.get(ALIAS)) is None:
            return None
        return self._client.get_model_version(self._name, version).tags.get("challenger")

    def point_alias(self, champion: int | None, identity: str) -> None:
        """A registry that others have used may know the champion by another number."""
        if versions := self._versions(identity):
            version = champion if champion in versions else max(versions)
            self._client.set_registered_model_alias(self._name, ALIAS, str(version))

    def note(self, decision: Decision) -> None:
        for version in self._versions(decision.challenger):
            for key in ("outcome", "actor", "reason"):
                self._client.set_model_version_tag(
                    self._name, str(version), key, getattr(decision, key)
                )

    def erase(self, identities: list[str]) -> None:
        """Delete these challengers' versions and, in the workspace's own registry, their files."""
        for version in self._client.search_model_versions(f"name = '{self._name}'"):
            if version.tags.get("challenger") not in identities:
                continue
            if not self._own_folder:
                # Marked, so that `mlflow gc` on the server removes the files.
                self._client.delete_logged_model(str(version.source).removeprefix("models:/"))
                self._client.delete_run(str(version.run_id))
            else:
                model = str(version.source).removeprefix("models:/")
                for folder in (f"models/{model}", str(version.run_id)):
                    shutil.rmtree(self._own_folder / folder, ignore_errors=True)
            self._client.delete_model_version(self._name, version.version)

    def _revision(self) -> dict[str, str]:
        commit = git(self._workspace, "rev-parse", "HEAD")
        workspace = {} if commit.returncode else {"workspace_commit": commit.stdout.strip()}
        return {"rarecast": installed_version("rarecast")} | workspace

    def _versions(self, identity: str) -> list[int]:
        query = f"name = '{self._name}' and tags.challenger = '{identity}'"
        return [int(found.version) for found in self._client.search_model_versions(query)]


def _follow_move(database: Path, folder: Path) -> None:
    """MLflow stores absolute paths, and would go on writing into a workspace's old place."""
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        tables = {name for (name,) in connection.execute("select name from sqlite_master")}
        if not tables.issuperset(_PATH_COLUMNS):
            return
        places = connection.execute("select artifact_location, name from experiments").fetchall()
        for place, name in places:
            new = (folder / name).as_uri()
            if place == new or not place.endswith(f"/store/mlflow/{name}"):
                continue
            for table, column in _PATH_COLUMNS.items():
                connection.execute(
                    f"update {table} set {column} = ?1 || substr({column}, length(?2) + 1) "
                    f"where substr({column} || '/', 1, length(?2) + 1) = ?2 || '/'",
                    (new, place),
                )
