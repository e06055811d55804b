"""Makes a workspace from the files packaged with rarecast."""

import sysconfig
from pathlib import Path

from rarecast.errors import SettingsError, listing
from rarecast.files import copy_file, write_text
from rarecast.workspace.paths import Workspace
from rarecast.workspace.tools import GIT_AUTHOR, dvc, git

_TEMPLATE = Path(__file__).parent / "template"
# Packaged under other names, so that neither DVC nor Airflow takes them for live files.
_FILES = {"dvc.yaml": "graph.yaml", "dags/nightly.py": "nightly.py.txt"}
_IGNORED = ("/data", "/inbox/", "/store/", "/build/", "/reports/", "/dvc_plots/", "__pycache__/")
_DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"


def create_workspace(folder: Path) -> Workspace:
    """`folder` may hold other files, but none that a workspace would take over."""
    workspace = Workspace(root := folder.resolve())
    if root.is_file():
        raise SettingsError(f"{folder} is a file. Name a folder.")
    ours = [*_FILES, "params.yaml", ".dvc", "data", "store", "build", "reports", "pipelines"]
    if taken := [name for name in ours if (root / name).exists()]:
        raise SettingsError(f"{folder} already holds {listing(taken)}. Name a new or empty folder.")

    root.mkdir(parents=True, exist_ok=True)
    git(workspace, "init")
    dvc(workspace, "init", "--quiet")
    write_text(root / ".dvc" / "config", _DVC_CONFIG)
    for name, packaged in _FILES.items():
        copy_file(_TEMPLATE / packaged, root / name)
    write_text(workspace.params, "# The tables that `dvc repro` runs.\ntables: []\n")
    write_text(root / "pipelines" / ".gitkeep", "")
    with (root / ".gitignore").open("a") as ignored:
        ignored.writelines(f"\n{pattern}" for pattern in (*_IGNORED, ""))
    link_command(workspace)
    return workspace


def link_command(workspace: Workspace) -> None:
    link = workspace.store / "bin" / "rarecast"
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(Path(sysconfig.get_path("scripts")) / "rarecast")


def commit_workspace(workspace: Workspace) -> None:
    """DVC experiments need a commit to start from. A history that exists is left alone."""
    if git(workspace, "rev-parse", "HEAD").returncode == 0:
        return
    ours = [*_FILES, ".dvc", ".dvcignore", ".gitignore", "params.yaml", "pipelines"]
    ours += [name for name in ("data.dvc", "ledger") if (workspace.root / name).exists()]
    git(workspace, "add", "--", *ours)
    has_identity = git(workspace, "var", "GIT_COMMITTER_IDENT").returncode == 0
    identity = () if has_identity else GIT_AUTHOR
    git(workspace, *identity, "commit", "-m", "Start a rarecast workspace", "--", *ours)
