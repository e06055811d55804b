"""Each object under an S3 prefix is a file. One that changes is pulled again."""

import logging
import os
import re
import shutil
from functools import partial
from pathlib import Path, PurePosixPath
from urllib.parse import parse_qsl, unquote, urlsplit

from pyarrow import fs

from rarecast.errors import RarecastError, counted
from rarecast.files import digest
from rarecast.pulling.progress import Progress
from rarecast.workspace.origins import Origin
from rarecast.workspace.paths import Table, is_data_name

log = logging.getLogger(__name__)


def pull_objects(table: Table, origin: Origin, progress: Progress) -> None:
    bucket, _, prefix = str(origin.s3).removeprefix("s3://").partition("/")
    folder, count = f"{bucket}/{prefix}".rpartition("/")[0], 0
    try:
        store = connect(origin.address)
        # An empty prefix is no folder at all, unlike a bucket that is missing.
        listed = store.get_file_info(fs.FileSelector(folder, folder != bucket, recursive=True))
        if not listed and store.get_file_info(bucket).type == fs.FileType.NotFound:
            raise OSError("there is no such bucket")
        wanted = [
            one for one in listed if one.is_file and one.path.startswith(f"{bucket}/{prefix}")
        ]
        for found in sorted(wanted, key=lambda one: (one.mtime_ns, one.path)):
            inner = PurePosixPath(found.path).relative_to(folder)
            mark = {"size": found.size, "changed": found.mtime_ns}
            pending = progress.pending.get(found.path)
            # Spark and Hadoop leave markers such as _SUCCESS, and work in _temporary/.
            if mark in (progress.marks.get(found.path), pending and pending.mark) or not all(
                is_data_name(part) and not part.startswith("_") for part in inner.parts
            ):
                continue
            # A folder for each of theirs, since many may hold the same name.
            name = f"{digest(str(inner.parent))}/{inner.name}"
            progress.deliver(table, found.path, name, mark, partial(_fetch, store, found.path))
            count += 1
    except OSError as error:
        raise RarecastError(f"{origin.s3} cannot be read: {error}") from None
    log.info("%s: pulled %s", table.name, counted(count, "file"))


def connect(address: str | None, **options: bool) -> fs.S3FileSystem:
    """From aws://key:secret@/?endpoint_url=...&region_name=..., or else from AWS's variables."""
    # AWS's secrets often hold a slash, which would end the login.
    login = re.compile(r"(?<=://)[^?@]*(?=@)")
    parts = urlsplit(login.sub(lambda found: found[0].replace("/", "%2F"), address or "", count=1))
    extra = dict(parse_qsl(parts.query))
    return fs.S3FileSystem(
        access_key=unquote(parts.username or "") or None,
        secret_key=unquote(parts.password or "") or None,
        session_token=extra.get("aws_session_token"),
        # Arrow does not read these variables itself, and would turn to Amazon's own service.
        endpoint_override=extra.get("endpoint_url")
        or os.environ.get("AWS_ENDPOINT_URL_S3")
        or os.environ.get("AWS_ENDPOINT_URL"),
        region=extra.get("region_name"),
        **options,
    )


def _fetch(store: fs.S3FileSystem, key: str, target: Path) -> None:
    with store.open_input_stream(key, compression=None) as source, target.open("wb") as copy:
        shutil.copyfileobj(source, copy, 16 << 20)
