"""The table inside a gzip or zip file."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import IO, cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from rarecast.errors import CutShortError, DataError, QuestionError, listing
from rarecast.tables import limits

ZIP_MARKS = (b"PK\x03\x04", b"PK\x05\x06")
GZIP_MARK = b"\x1f\x8b"
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"}
_MOST_LAYERS = 2
_HIDDEN = re.compile(r"(^|/)(\.[^./]|__MACOSX/|~\$|Thumbs\.db$|desktop\.ini$)|/$")
_NO_TABLE = re.compile(
    r"(^|/)(read.?me[^/]{0,30}|(notes|info|index|_SUCCESS)(\.txt)?)$"
    r"|(^|[/_. -])(licen[cs]e|names|description)(\.txt)?$"
    r"|\.(md|rst|pdf|docx?|rtf|html?|xml|png|jpe?g|py|r|ipynb|ya?ml|md5|sha256)$",
    re.IGNORECASE,
)


def unpack(content: bytes, member: str | None) -> bytes:
    """The table's own bytes. A workbook, although a zip, stays whole."""
    packed_size = len(content)
    for _ in range(_MOST_LAYERS + 1):
        if content.startswith(GZIP_MARK):
            content = _gunzip(content, packed_size)
        elif content.startswith(ZIP_MARKS):
            with _opened(content) as archive:
                if _WORKBOOK_PARTS.intersection(archive.namelist()):
                    limits.check_unpacked(sum(i.file_size for i in archive.filelist), packed_size)
                    return content
                content = _extract(archive, _chosen(_files(archive), member), packed_size)
        else:
            return content
    raise DataError(f"It is packed more than {_MOST_LAYERS} times over. Unpack it first.")


@contextmanager
def unpacking(path: Path, member: str | None) -> Iterator[IO[bytes]]:
    """The file with one layer of packing taken off as it is read. A workbook stays whole."""
    with path.open("rb") as plain:
        if (mark := plain.peek()).startswith(GZIP_MARK):
            with _gzipped(plain) as stream:
                yield stream
        elif mark.startswith(ZIP_MARKS):
            with _opened(path) as archive:
                if _WORKBOOK_PARTS.intersection(archive.namelist()):
                    yield plain
                    return
                entry = _entry(archive, _chosen(_files(archive), member), path.stat().st_size)
                with archive.open(entry) as stream:
                    yield stream
        else:
            yield plain


def members(content: bytes) -> list[str]:
    """The files in a zip; none if it is anything else."""
    if not content.startswith(ZIP_MARKS):
        return []
    with _opened(content) as archive:
        return _files(archive)


def tables_among(names: list[str]) -> list[str]:
    return [name for name in names if not _NO_TABLE.search(name)]


def matching(names: list[str], member: str) -> list[str]:
    """The files with this full name, or else this base name, or else that fit this glob."""
    bases = {name: PurePosixPath(name).name for name in names}
    fitting = [n for n in names if fnmatchcase(n, member) or fnmatchcase(bases[n], member)]
    return (
        [name for name in names if name == member]
        or [name for name in names if bases[name] == member]
        or tables_among(fitting)
        or fitting
    )


def _files(archive: ZipFile) -> list[str]:
    return [name for name in archive.namelist() if not _HIDDEN.search(name)]


def _chosen(names: list[str], member: str | None) -> str:
    named = matching(names, member) if member else []
    choices = named or tables_among(names) or names
    if not choices:
        raise DataError("It is a zip with no table in it. Export it again.")
    if len(choices) > 1:
        unmatched = f", and {member!r} is none of them" if member and not named else ""
        raise QuestionError(
            f"It holds several files{unmatched}: {listing(choices, 12)}. Say which is the table: "
            "--member NAME (member= in Python).",
            "member",
            choices,
        )
    return choices[0]


@contextmanager
def _opened(content: bytes | Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(io.BytesIO(content) if isinstance(content, bytes) else content) as archive:
            yield archive
    except DataError:
        raise
    # zipfile meets a damaged directory with whichever error its next step raises.
    except (
        BadZipFile,
        EOFError,
        zlib.error,
        ValueError,
        NotImplementedError,
        OverflowError,
        OSError,
    ):
        raise CutShortError(
            "It is a zip or a workbook, but cut short or damaged. Export it again."
        ) from None


def _entry(archive: ZipFile, name: str, packed_size: int) -> ZipInfo:
    entry = archive.getinfo(name)
    if entry.flag_bits & 1:
        raise DataError("It is a zip with a password. Unpack it first.")
    # zipfile unpacks the other methods without a bound, whatever size the entry declares.
    if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise DataError("It is a zip packed by another method than deflate. Unpack it first.")
    limits.check_unpacked(entry.file_size, packed_size)
    return entry


def _extract(archive: ZipFile, name: str, packed_size: int) -> bytes:
    with archive.open(entry := _entry(archive, name, packed_size)) as stream:
        return stream.read(entry.file_size + 1)


def _gunzip(content: bytes, packed_size: int) -> bytes:
    with _gzipped(io.BytesIO(content)) as stream:
        # gzip does not declare its size, so it is measured before any of it is kept.
        while stream.read(1 << 20):
            limits.check_unpacked(stream.tell(), packed_size)
        stream.seek(0)
        return stream.read()


@contextmanager
def _gzipped(packed: IO[bytes]) -> Iterator[IO[bytes]]:
    try:
        with gzip.GzipFile(fileobj=packed) as stream:
            yield cast(IO[bytes], stream)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise CutShortError("It is gzip, but cut short or damaged. Export it again.") from None
