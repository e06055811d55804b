"""The hashes of a folder's files, which never change once written, so that damage shows."""

from collections.abc import Collection
from pathlib import Path

from rarecast.files import file_digest
from rarecast.workspace.paths import data_files
from rarecast.workspace.records import Derived

_NAME = ".seals.json"


class _Seals(Derived):
    # A file is hashed again only when its size or times have changed.
    files: dict[str, tuple[str, str]] = {}


def seal(folder: Path, pattern: str = "*", *, forget_missing: bool = False) -> None:
    """Seals the new files. One that differs from its seal stays damaged."""
    seals = _Seals.load(folder / _NAME)
    present = {p.relative_to(folder).as_posix(): p for p in data_files(folder) if p.match(pattern)}
    for name, path in present.items():
        state, content = seals.files.get(name, (None, None))
        if state != _state(path) and content in (None, found := file_digest(path)):
            seals.files[name] = (_state(path), found)
    if forget_missing:
        seals.files = {name: held for name, held in seals.files.items() if name in present}
    if folder.is_dir():
        seals.save(folder / _NAME)


def unseal(folder: Path, names: Collection[str] | None = None) -> None:
    """Before files are rewritten on purpose; by default, all."""
    if (path := folder / _NAME).exists():
        kept = {} if names is None else _Seals.load(path).files
        _Seals(files={n: held for n, held in kept.items() if n not in (names or ())}).save(path)


def is_sealed(folder: Path) -> bool:
    return bool(_Seals.load(folder / _NAME).files)


def damaged(folder: Path, thorough: bool = False) -> list[str]:
    """The files that are gone or changed. Only a thorough look finds decay that left no trace."""
    return [
        name
        for name, (state, content) in _Seals.load(folder / _NAME).files.items()
        if not (path := folder / name).is_file()
        or ((thorough or _state(path) != state) and file_digest(path) != content)
    ]


def _state(path: Path) -> str:
    found = path.stat()
    return f"{found.st_size}-{found.st_mtime_ns}-{found.st_ctime_ns}"
