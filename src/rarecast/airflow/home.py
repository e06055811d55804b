"""Airflow's home for `rarecast up`: its settings, password and database, under store/airflow."""

import os
import secrets
import subprocess
import sys
from base64 import urlsafe_b64encode
from configparser import ConfigParser
from dataclasses import dataclass
from importlib.metadata import version
from io import StringIO
from pathlib import Path
from typing import Any, TextIO

from rarecast.errors import RarecastError
from rarecast.files import holds_json, read_json, write_json, write_text
from rarecast.workspace.paths import Workspace
from rarecast.workspace.tools import tool_settings

HOST, USER = "127.0.0.1", "admin"
PASSWORDS = "simple_auth_manager_passwords.json.generated"
_POOL = "rarecast_nights"
_NIGHTS_AT_ONCE, _OTHER_TASKS_AT_ONCE = max(2, (os.cpu_count() or 1) // 4), 2
_LOCAL_SETTINGS = "from rarecast.airflow.banner import Banners\n\nDASHBOARD_UIALERTS = Banners()\n"


@dataclass(frozen=True)
class Home:
    workspace: Workspace
    port: int

    @property
    def folder(self) -> Path:
        return self.workspace.store / "airflow"

    @property
    def address(self) -> str:
        return f"http://{HOST}:{self.port}"

    @property
    def passwords(self) -> Path:
        return self.folder / PASSWORDS

    def log(self, name: str) -> Path:
        return self.folder / "logs" / f"{name}.log"

    @property
    def environment(self) -> dict[str, str]:
        """Without the shell's settings for another Airflow, whose database this would migrate."""
        ours = ("AIRFLOW__", "AIRFLOW_CONFIG")
        kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        return kept | tool_settings() | {"AIRFLOW_HOME": str(self.folder)}

    def prepare(self) -> str:
        """Returns the password."""
        self.log("setup").parent.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(0o700)
        self._configure()
        add_banners(self.folder)
        passwords = read_json(self.passwords) if self.passwords.exists() else {}
        passwords.setdefault(USER, secrets.token_urlsafe(12))
        write_json(self.passwords, passwords)

        mark, installed = self.folder / "migrated.json", version("apache-airflow-core")
        if not (holds_json(mark, installed) and (self.folder / "airflow.db").exists()):
            with self.log("setup").open("a") as log:
                prepare_database(_POOL, str(_NIGHTS_AT_ONCE), self.environment, log)
            write_json(mark, installed)
        return str(passwords[USER])

    def _configure(self) -> None:
        """In a file, so that `airflow` commands agree. Any other key in it is the user's."""
        folder, root = self.folder, self.workspace.root
        fixed = {
            "core": {
                "dags_folder": root / "dags",
                "plugins_folder": folder / "plugins",
                "load_examples": False,
                "dags_are_paused_at_creation": False,
                "simple_auth_manager_all_admins": False,
                "execution_api_server_url": f"{self.address}/execution/",
            },
            "database": {"sql_alchemy_conn": f"sqlite:///{folder / 'airflow.db'}"},
            "logging": {"base_log_folder": folder / "logs"},
            "api": {"host": HOST, "port": self.port, "base_url": self.address},
            "rarecast": {"workspace": root, "nightly_pool": _POOL},
        }
        first = {
            "core": {
                "parallelism": _NIGHTS_AT_ONCE + _OTHER_TASKS_AT_ONCE,
                "simple_auth_manager_users": f"{USER}:admin",
                "fernet_key": urlsafe_b64encode(secrets.token_bytes(32)).decode(),
            },
            "api": {
                "secret_key": secrets.token_urlsafe(32),
                "instance_name": f"rarecast: {root.name}",
            },
            "api_auth": {"jwt_secret": secrets.token_urlsafe(64)},
            "scheduler": {"batch_asset_events": True},
            "dag_processor": {"parsing_processes": 1},
        }
        settings, path = ConfigParser(interpolation=None), folder / "airflow.cfg"
        settings.read_dict(_escaped(first))
        settings.read(path, encoding="utf-8")
        settings.read_dict(_escaped(fixed))
        settings.write(text := StringIO())
        write_text(path, text.getvalue())


def prepare_database(
    pool: str, slots: str, environment: dict[str, str] | None = None, log: TextIO | None = None
) -> None:
    """Migrates Airflow's database, and makes the pool that bounds the nightly stages."""
    for arguments in (["db", "migrate"], ["pools", "set", pool, slots, "Nightly stages at once"]):
        command = [sys.executable, "-m", "airflow", *arguments]
        if subprocess.run(command, env=environment, stdout=log, stderr=log).returncode:
            cause = f". See {log.name}." if log else "; the cause is above."
            raise RarecastError(f"`airflow {' '.join(arguments[:2])}` failed{cause}")


def add_banners(home: Path) -> None:
    path = home / "config" / "airflow_local_settings.py"
    own = path.read_text(encoding="utf-8") if path.exists() else ""
    if "Banners" not in own:
        write_text(path, f"{own}\n{_LOCAL_SETTINGS}".lstrip())


def _escaped(sections: dict[str, Any]) -> dict[str, dict[str, str]]:
    """Airflow reads % as the start of a substitution."""
    return {
        section: {key: str(value).replace("%", "%%") for key, value in options.items()}
        for section, options in sections.items()
    }
