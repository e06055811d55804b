"""`rarecast doctor`: the install, the GPU, the store and the registry."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from importlib.metadata import PackageNotFoundError, requires, version

import psutil
from packaging.requirements import Requirement

from rarecast.errors import RarecastError, counted, listing
from rarecast.files import file_digest
from rarecast.registry.history import CARD, History
from rarecast.stages import mending
from rarecast.store.alerts import Monitoring
from rarecast.store.manifest import Checked
from rarecast.store.scores import ScoreLog
from rarecast.store.seals import damaged
from rarecast.workspace.ledger import Ledger
from rarecast.workspace.locks import held_locks, locked
from rarecast.workspace.paths import Table, Workspace
from rarecast.workspace.tools import git, shared_registry

_LEAST_FREE_BYTES = 1 << 30
_LOCAL_LOCKS = ("nolock", "local_lock=flock", "local_lock=all", "nobrl")


@dataclass(frozen=True)
class Finding:
    subject: str
    is_well: bool
    text: str


def examine(workspace: Workspace | None, repair: bool = False) -> Iterator[Finding]:
    checks: dict[str, Callable[[], str]] = {"install": _install, "GPU": _gpu}
    if workspace:
        checks |= {
            "disk": partial(_disk, workspace),
            "DVC and git": partial(_versioning, workspace),
        }
        checks |= {"locks": partial(_locks, workspace)}
        for table in workspace.tables():
            is_damaged = cache(partial(_is_damaged, table))
            checks[f"{table.name}: settings"] = partial(_settings, table)
            checks[f"{table.name}: store"] = partial(_store, table, is_damaged, repair)
            checks[f"{table.name}: champion"] = partial(_champion, table, is_damaged)
            checks[f"{table.name}: registry"] = partial(_registry, table)
    for subject, check in checks.items():
        try:
            yield Finding(subject, True, check())
        except (RarecastError, OSError, ImportError) as error:
            yield Finding(subject, False, str(error))


def _install() -> str:
    wrong = []
    for needed in map(Requirement, requires("rarecast") or ()):
        try:
            if needed.marker is None and not needed.specifier.contains(version(needed.name), True):
                wrong.append(str(needed))
        except PackageNotFoundError:
            wrong.append(str(needed))
    if wrong:
        raise RarecastError(f"It needs {listing(wrong)}. Install again, with constraints.txt.")
    if not shutil.which("git"):
        raise RarecastError("git is not on PATH. Install it.")
    # These load compiled libraries, which a system may lack.
    for module in ("torch", "xgboost", "duckdb", "pyarrow.parquet"):
        import_module(module)
    return f"rarecast {version('rarecast')}, torch {version('torch')}, XGBoost {version('xgboost')}"


def _gpu() -> str:
    import torch
    import xgboost

    if not torch.cuda.is_available():
        if shutil.which("nvidia-smi") and not torch.version.cuda:
            raise RarecastError(
                "There is an NVIDIA driver, but torch is a CPU build. Install CUDA's."
            )
        return "none, so models train on the CPU"
    try:
        (torch.ones(8, 8, device="cuda") @ torch.ones(8, 8, device="cuda")).sum().item()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        raise RarecastError(
            f"torch cannot use it: {cause}. Install a build for this card."
        ) from None
    trees = "" if xgboost.build_info().get("USE_CUDA") else "; this XGBoost has no CUDA"
    return f"{torch.cuda.get_device_name()}{trees}"


def _disk(workspace: Workspace) -> str:
    if (free := shutil.disk_usage(workspace.root).free) < _LEAST_FREE_BYTES:
        raise RarecastError(
            f"Only {free >> 20} MiB is free. Make room, perhaps with `rarecast gc`."
        )
    return f"{free / 2**30:,.1f} GiB free"


def _locks(workspace: Workspace) -> str:
    mounts = [
        m for m in psutil.disk_partitions(all=True) if workspace.root.is_relative_to(m.mountpoint)
    ]
    for mount in sorted(mounts, key=lambda mount: len(mount.mountpoint))[-1:]:
        if local := set(mount.opts.split(",")).intersection(_LOCAL_LOCKS):
            raise RarecastError(
                f"{mount.mountpoint} is mounted with {min(local)}, so other machines do not see "
                "its locks. Mount it without."
            )
    held = held_locks(workspace)
    return "; ".join(f"{name} is held by {holder}" for name, holder in held.items()) or "none held"


def _versioning(workspace: Workspace) -> str:
    from rarecast.workspace.dvc_repair import dvc_paused, half_written

    if (found := git(workspace, "rev-parse", "--git-dir")).returncode:
        cause = found.stderr.strip().partition("\n")[0]
        raise RarecastError(f"No version can be tagged, as git says: {cause}")
    with dvc_paused(workspace):
        if broken := half_written(workspace):
            names = listing(path.name for path in broken)
            raise RarecastError(f"{names} is half written. `rarecast run` makes it again.")
    return "sound"


def _settings(table: Table) -> str:
    from rarecast.workspace.settings import TableSettings

    return counted(len(TableSettings.load(table.settings).columns.kinds), "column")


def _is_damaged(table: Table, number: int) -> bool:
    folder = table.model(number)
    return not (folder / CARD).exists() or bool(damaged(folder, thorough=True))


def _store(table: Table, is_damaged: Callable[[int], bool], repair: bool) -> str:
    """Reads every byte, so it finds decay that no run has met yet."""
    Monitoring.load(table.monitoring)
    ScoreLog.load(table.score_log)
    history, faults, files = History.load(table.history), [], 0
    if repair:
        mending.mend_champion(table, thorough=True)
        with locked(table.workspace, f"{table.name}.store"):
            mending.mend_parts(table, thorough=True)
            mending.note_damaged_scores(table, thorough=True)
    for source in (table, *table.sides()):
        with locked(table.workspace, f"{source.name}.store"):
            files += len(Checked.load(source.checked).accepted)
            faults += _changed_files(source)
            if parts := damaged(source.parts, thorough=True):
                faults.append(
                    f"{counted(len(parts), 'stored part')} decayed. Run `rarecast doctor --repair`."
                )
            if scores := damaged(source.scores, thorough=True):
                faults.append(
                    f"Restore {listing(scores)} in {table.shown(source.scores)}/ from a backup."
                )
    served = {d.version for d in history.decisions if d.promoted and d.version}
    for number in sorted(served.difference(history.withdrawn)):
        if is_damaged(number):
            remedy = (
                "Run `rarecast doctor --repair`"
                if number == history.champion
                else "Restore it from a backup"
            )
            faults.append(f"{table.shown(table.model(number))} is damaged. {remedy}.")
    if faults:
        raise RarecastError(" ".join(faults))
    return f"{counted(files, 'file')} and {counted(len(served), 'served version')} are whole"


def _changed_files(source: Table) -> list[str]:
    forms = {a.hash: {a.hash, *a.rewrites} for a in Ledger.load(source.ledger).arrivals}
    changed = [
        file.file
        for file in Checked.load(source.checked).accepted
        if not (path := source.data / file.file).is_file()
        or file_digest(path) not in forms.get(file.hash, {file.hash})
    ]
    fault = (
        f"{listing(changed)} in {source.shown(source.data)}/ changed or left since the last run. "
        "If nobody meant that, put the file back before the next."
    )
    return [fault] if changed else []


def _champion(table: Table, is_damaged: Callable[[int], bool]) -> str:
    import pandas as pd

    from rarecast.stages.champion import Version
    from rarecast.store.parts import with_columns

    if (champion := History.load(table.history).champion) is None:
        return "none yet"
    if is_damaged(champion):
        raise RarecastError("Its files are damaged; see above.")
    serving = Version.of(table, champion)
    blank_row = with_columns(pd.DataFrame({" ": [0]}), serving.definition.inputs)
    (risk,) = serving.scores(blank_row)["probability"]
    if not 0 <= risk <= 1:
        raise RarecastError(f"Version {serving.number} gives no risk. Run `rarecast rollback`.")
    return f"version {serving.number} loads and scores"


def _registry(table: Table) -> str:
    if (crowning := History.load(table.history).crowning) is None:
        return "nothing to register yet"
    from rarecast.registry.mlflow_registry import FAULTS, Registry

    where = "the server at MLFLOW_TRACKING_URI" if shared_registry() else "store/mlflow.db"
    try:
        aliased = Registry(table).aliased()
    except FAULTS as error:
        remedy = (
            "Check it, and the login"
            if shared_registry()
            else "Move it away, and run `rarecast run`"
        )
        raise RarecastError(f"{where} cannot be used ({type(error).__name__}). {remedy}.") from None
    if aliased != crowning.challenger:
        raise RarecastError(
            f"The champion in {where} is not the one that serves. Run `rarecast run`."
        )
    return f"its champion is version {crowning.version}"
