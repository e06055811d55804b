"""Writes that a kill cannot leave half done, and the hashes that name things."""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_DIGEST_LENGTH = 20


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
        # Or a power cut could keep a later rename and lose this one.
        _sync_folder(path.parent)
    finally:
        scratch.unlink(missing_ok=True)


def unfinished_writes(folder: Path) -> list[Path]:
    """The scratch files of `atomic`: those in use, and those that a kill has left."""
    return list(folder.rglob(f".{'[0-9a-f]' * 12}.tmp"))


def _sync_folder(folder: Path) -> None:
    opened = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems cannot.
            os.fsync(opened)
    finally:
        os.close(opened)


def write_text(path: Path, text: str) -> None:
    """A file that already says this keeps its time stamp, by which idle stages know it."""
    content = text.encode()
    if not path.is_file() or path.read_bytes() != content:
        with atomic(path) as scratch:
            scratch.write_bytes(content)


def copy_file(source: Path, target: Path) -> None:
    with atomic(target) as scratch:
        shutil.copyfile(source, scratch)


def json_text(value: Any) -> str:
    return json.dumps(value, indent=1, allow_nan=False) + "\n"


def write_json(path: Path, value: Any) -> None:
    write_text(path, json_text(value))


def holds_json(path: Path, value: Any) -> bool:
    """False too for a file that is absent or damaged."""
    return path.is_file() and path.read_bytes() == json_text(value).encode()


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def file_digest(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:_DIGEST_LENGTH]


def digest(value: Any) -> str:
    """A short hash of bytes, or of anything that JSON can hold."""
    content = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode()
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]


def marks(paths: Iterable[Path]) -> list[tuple[str, int, int, int]]:
    """The time of the last change of any kind catches a rewrite that keeps its time stamp."""
    found = [(str(path), path.stat()) for path in paths if path.exists()]
    return [(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in found]
