"""Every path of a workspace. Idle stages load this, so it imports nothing heavy."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rarecast.errors import SettingsError, suggestion

_TABLE_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
_NOT_DATA = re.compile(
    r"\..*|~\$.*|.*\.(part|partial|tmp|crdownload)|thumbs\.db|desktop\.ini", re.I
)


def is_data_name(name: str) -> bool:
    return not _NOT_DATA.fullmatch(name)


def data_files(folder: Path) -> list[Path]:
    """The files under `folder`, without hidden ones and transfers in progress."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and all(map(is_data_name, path.relative_to(folder).parts))
    )


def oldest_first(folder: Path) -> list[Path]:
    """Its data files, in the order in which they count as having come."""
    return sorted(data_files(folder), key=lambda path: path.stat().st_mtime)


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def find(cls) -> Self:
        """The workspace that holds the current folder."""
        for folder in (here := Path.cwd(), *here.parents):
            if (folder / "dvc.yaml").is_file() and (folder / "params.yaml").is_file():
                return cls(folder)
        raise SettingsError(
            f"{here} is not in a workspace. Change to one, or make one with `rarecast init DIR`."
        )

    @property
    def params(self) -> Path:
        return self.root / "params.yaml"

    @property
    def graph(self) -> Path:
        return self.root / "dvc.yaml"

    @property
    def pointer(self) -> Path:
        return self.root / "data.dvc"

    @property
    def store(self) -> Path:
        return self.root / "store"

    @property
    def registry(self) -> Path:
        return self.store / "mlflow.db"

    @property
    def index(self) -> Path:
        return self.root / "reports" / "index.html"

    def table_names(self) -> list[str]:
        from rarecast.workspace.yaml_files import read_yaml

        names = read_yaml(self.params).get("tables")
        if not isinstance(names, list):
            raise SettingsError("params.yaml must list the tables, as in `tables: [plant]`.")
        return [str(name) for name in names]

    def tables(self, only: str | None = None) -> list[Table]:
        """A name that no table can have is left out, so that it stops no other table."""
        names = [n for n in self.table_names() if n == only or _TABLE_NAME.fullmatch(n)]
        if only is not None and only not in names:
            raise SettingsError(f"There is no table {only!r}. {suggestion(only, names)}")
        return [Table(self, name) for name in names if only in (None, name)]

    def table(self, name: str) -> Table:
        return self.tables(name)[0]

    def source(self, name: str) -> Table:
        """A table, or a side table."""
        return found if (found := Table(self, name)).settings.exists() else self.table(name)


@dataclass(frozen=True)
class Table:
    workspace: Workspace
    name: str

    def __post_init__(self) -> None:
        if not _TABLE_NAME.fullmatch(self.name):
            raise SettingsError(
                f"{self.name!r} cannot name a table. Start with a letter, and use up to 64 "
                "letters, digits, '_' and '-'."
            )

    def sides(self) -> list[Table]:
        """The side tables that its file names. Loading the settings is what finds mistakes."""
        from rarecast.workspace.yaml_files import read_yaml

        # A wide table's file is slow to parse, and idle stages ask this.
        if self.settings.is_file() and b"join" not in self.settings.read_bytes():
            return []
        entries = read_yaml(self.settings).get("features")
        names = [
            str(entry["join"])
            for entry in (entries if isinstance(entries, list) else [])
            if isinstance(entry, dict) and "join" in entry
        ]
        if labelled := set(names).intersection(self.workspace.table_names() if names else ()):
            raise SettingsError(
                f"{min(labelled)} is a table with a label, and cannot be joined. Put the columns "
                "to join in a folder of their own under data/."
            )
        return [Table(self.workspace, name) for name in dict.fromkeys(names)]

    def _in(self, folder: str) -> Path:
        return self.workspace.root / folder / self.name

    @property
    def settings(self) -> Path:
        return self._in("pipelines").with_suffix(".yaml")

    @property
    def ledger(self) -> Path:
        return self._in("ledger").with_suffix(".json")

    @property
    def inbox(self) -> Path:
        return self._in("inbox")

    @property
    def data(self) -> Path:
        return self._in("data")

    @property
    def build(self) -> Path:
        return self._in("build")

    @property
    def store(self) -> Path:
        return self._in("store/tables")

    @property
    def reports(self) -> Path:
        return self._in("reports")

    @property
    def training(self) -> Path:
        return self.build / "training.parquet"

    @property
    def recipe(self) -> Path:
        return self.build / "recipe.json"

    @property
    def augmentation(self) -> Path:
        return self.build / "augmentation.json"

    @property
    def challenger(self) -> Path:
        return self.build / "challenger"

    @property
    def checked(self) -> Path:
        return self.store / "checked.json"

    @property
    def hashes(self) -> Path:
        return self.store / "hashes.json"

    @property
    def contents(self) -> Path:
        return self.store / "contents.json"

    @property
    def parts(self) -> Path:
        return self.store / "parts"

    @property
    def last_race(self) -> Path:
        return self.store / "last_race.json"

    @property
    def history(self) -> Path:
        return self.store / "history.json"

    @property
    def monitoring(self) -> Path:
        return self.store / "monitoring.json"

    @property
    def performance(self) -> Path:
        return self.store / "performance.json"

    def pulse(self, job: str) -> Path:
        return self.store / f"last_{job}.json"

    @property
    def drift_pages(self) -> Path:
        return self.reports / "drift"

    @property
    def scores(self) -> Path:
        return self.store / "scores"

    @property
    def score_log(self) -> Path:
        return self.scores / "log.json"

    @property
    def report(self) -> Path:
        return self.reports / "index.html"

    def model(self, version: int) -> Path:
        return self.store / "models" / str(version)

    def spare(self, version: int) -> Path:
        return self.store / "spare" / str(version)

    @property
    def pulled(self) -> Path:
        return self.store / "source.json"

    def shown(self, path: Path) -> str:
        """A path as the user would type it in the workspace."""
        return path.relative_to(self.workspace.root).as_posix()
