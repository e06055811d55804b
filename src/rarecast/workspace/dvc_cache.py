"""Takes single things out of DVC's cache. `dvc gc` would take every table's history with them."""

from collections.abc import Callable
from pathlib import Path

from dvc.repo import Repo

from rarecast.files import read_json
from rarecast.workspace.paths import Table, Workspace
from rarecast.workspace.yaml_files import read_yaml


class DvcCache:
    def __init__(self, workspace: Workspace) -> None:
        with Repo(str(workspace.root)) as repo:
            self._objects, self._runs = (
                Path(repo.cache.local.path),
                Path(repo.stage_cache.cache_dir),
            )
            self.remotes = list(repo.config["remote"])
        self._pointer = workspace.root / "data.dvc"

    def erase_past_files(self, source: Table, unwanted: Callable[[str, Path], bool]) -> int:
        """Of the files that were once in its folder. `unwanted` gets each one's name and copy."""
        (current,) = read_yaml(self._pointer)["outs"]
        kept = {entry["md5"] for entry in read_json(self._object(current["md5"]))}
        past = {
            entry["md5"]: entry["relpath"].partition("/")[2]
            for listing in self._objects.glob("*/*.dir")
            for entry in read_json(listing)
            if entry["relpath"].startswith(f"{source.name}/") and entry["md5"] not in kept
        }
        copies = {self._object(md5): name for md5, name in past.items()}
        erased = [copy for copy, name in copies.items() if copy.exists() and unwanted(name, copy)]
        for copy in erased:
            copy.unlink()
        return len(erased)

    def erase_outputs(self, table: Table) -> None:
        """Every challenger that was ever trained for it."""
        for path in self._runs.glob("*/*/*"):
            run = read_yaml(path)
            if not str(run["cmd"]).endswith(f" {table.name}"):
                continue
            for copy in (self._object(out["md5"]) for out in run.get("outs", [])):
                if copy.suffix == ".dir" and copy.exists():
                    for entry in read_json(copy):
                        self._object(entry["md5"]).unlink(missing_ok=True)
                copy.unlink(missing_ok=True)
            path.unlink()

    def _object(self, md5: str) -> Path:
        return self._objects / md5[:2] / md5[2:]
