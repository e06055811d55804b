"""`rarecast backup`: one archive of all that cannot be made again, as of one moment."""

import tarfile
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

from rarecast.errors import SettingsError
from rarecast.files import atomic
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Workspace

_KEPT = (
    *(".git", ".gitignore", ".dvc", ".dvcignore", "dvc.yaml", "params.yaml", "data.dvc"),
    *("dags", "pipelines", "ledger", "data", "inbox", "store/tables", "store/mlflow"),
    "store/mlflow.db",
)


def back_up(workspace: Workspace, target: Path) -> None:
    """Training goes on meanwhile. Intake, scoring and promotion wait."""
    if any(target.resolve().is_relative_to((workspace.root / name).resolve()) for name in _KEPT):
        raise SettingsError(f"{target} would be a part of its own backup. Name another folder.")
    tables = [table.name for table in workspace.tables()]
    sides = sorted({path.name for path in workspace.store.glob("tables/*")}.difference(tables))
    # In the order in which jobs take them.
    names = [f"{name}.source" for name in (*sides, *tables)] + ["workspace"]
    names += [f"{name}.history" for name in tables]
    names += [f"{name}.store" for name in (*tables, *sides)]
    names += [*(f"{name}.alerts" for name in tables), "registry"]
    with ExitStack() as locks, atomic(target) as scratch:
        for name in names:
            locks.enter_context(locked(workspace, name))
        scratch.touch(0o600)
        with tarfile.open(scratch, "w:gz" if target.suffix in (".gz", ".tgz") else "w") as archive:
            for name in (name for name in _KEPT if (workspace.root / name).exists()):
                _add(archive, workspace.root, name)


def _add(archive: tarfile.TarFile, root: Path, name: str) -> None:
    """data/ or DVC's cache may be a link to a larger disk, and a link is no backup."""
    path = (root / name).resolve()
    archive.add(path, name, recursive=name != ".dvc", filter=_lasting)
    for inner in sorted(path.iterdir()) if name == ".dvc" else ():
        _add(archive, root, f"{name}/{inner.name}")


def _lasting(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    path = PurePosixPath(member.name)
    return None if path == PurePosixPath(".dvc/tmp") or path.match(".*.tmp") else member
