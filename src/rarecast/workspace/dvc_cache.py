"""Takes single things out of DVC's cache. `dvc gc` would take every table's history with them."""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from dvc.repo import Repo

from rarecast.files import read_json
from rarecast.workspace.paths import Table, Workspace
from rarecast.workspace.snapshots import named_objects
from rarecast.workspace.yaml_files import read_yaml


class DvcCache:
    def __init__(self, workspace: Workspace) -> None:
        with Repo(str(workspace.root)) as repo:
            self._objects, self._runs = (
                Path(repo.cache.local.path),
                Path(repo.stage_cache.cache_dir),
            )
            self.remotes = list(repo.config["remote"])
        self._pointer = workspace.pointer
        self._workspace = workspace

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
        for path in self._outputs(lambda run: str(run["cmd"]).endswith(f" {table.name}")):
            path.unlink(missing_ok=True)

    def past_outputs(self) -> set[Path]:
        """Of the pure stages, but for those in dvc.lock, or in a commit's or an experiment's."""
        if (named := self._named) is None:
            return set()
        lock = self._workspace.root / "dvc.lock"
        stages = read_yaml(lock).get("stages", {}).values() if lock.exists() else ()
        in_use = {path for stage in stages for path in self._copies(stage)}
        in_use |= self._outputs(lambda run: {o.get("md5") for o in run.get("outs", [])} <= named)
        outputs = [stage.get("outs") for stage in stages]
        past = self._outputs(
            lambda run: " rarecast stage " in str(run["cmd"]) and run.get("outs") not in outputs
        )
        return past - in_use

    def spare_listings(self) -> set[Path]:
        """Each new file makes a new list of all of data/, which grows as the square of a year.

        One stays if a commit names it, or if it is the last to name a file, for `forget` to find.
        """
        if (named := self._named) is None or not self._pointer.exists():
            return set()
        current = self._object(read_yaml(self._pointer)["outs"][0]["md5"])
        if not current.exists():
            return set()
        kept, spare = _entries(current), set()
        sources = {path.name for path in self._workspace.root.glob("data/*")}
        others = set(self._objects.glob("*/*.dir")) - {current, *map(self._object, named)}
        for listing in sorted(others, key=lambda path: -path.stat().st_mtime):
            files = _entries(listing)
            # The cache also has the folders that the user has given to DVC.
            if not files or not all(name.partition("/")[0] in sources for name, _ in files):
                continue
            if files <= kept:
                spare.add(listing)
            kept |= files
        return spare

    @cached_property
    def _named(self) -> set[str] | None:
        return named_objects(self._workspace)

    def _outputs(self, chosen: Callable[[dict[str, Any]], bool]) -> set[Path]:
        runs = {path: read_yaml(path) for path in self._runs.glob("*/*/*")}
        return {p for path, run in runs.items() if chosen(run) for p in (path, *self._copies(run))}

    def _copies(self, run: dict[str, Any]) -> Iterator[Path]:
        for copy in (self._object(out["md5"]) for out in run.get("outs", []) if "md5" in out):
            if copy.suffix == ".dir" and copy.exists():
                yield from (self._object(entry["md5"]) for entry in read_json(copy))
            yield copy

    def _object(self, md5: str) -> Path:
        return self._objects / md5[:2] / md5[2:]


def _entries(listing: Path) -> set[tuple[str, str]]:
    return {(entry["relpath"], entry["md5"]) for entry in read_json(listing)}
