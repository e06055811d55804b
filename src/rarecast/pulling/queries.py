"""A query's new rows, as one Parquet file.

Rows may be committed after others that have a later watermark. So each pull reads some way back,
and knows the rows that it has had by their hashes.
"""

import hashlib
import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

import pyarrow as pa
import sqlalchemy
from pyarrow import parquet
from sqlalchemy import exc

from rarecast.errors import RarecastError, SettingsError, counted, suggestion
from rarecast.files import digest
from rarecast.pulling.progress import Progress
from rarecast.pulling.watermarks import present_like, read_mark, window_start
from rarecast.workspace.origins import Origin
from rarecast.workspace.paths import Table
from rarecast.workspace.records import now

log = logging.getLogger(__name__)

_ROWS_AT_ONCE = 20_000


def pull_query(table: Table, origin: Origin, progress: Progress) -> None:
    subject = origin.watermark or ""
    if subject in progress.pending:
        log.info("%s: nothing is pulled until the last pull is stored or deleted", table.name)
        return
    engine, reads_rows = _engine(origin), False
    try:
        # It is never committed, so the query changes nothing.
        with engine.connect() as connection:
            _names(connection, origin)
            reads_rows = True
            rows, mark = _new_rows(connection, origin, progress.marks.get(subject, {}))
    except exc.SQLAlchemyError as error:
        # Once rows are read, the database's message may quote a cell.
        fault = getattr(error, "orig", None) or error
        is_plain = isinstance(error, exc.OperationalError | exc.ProgrammingError) and not reads_rows
        cause = str(fault).partition("\n")[0] if is_plain else ""
        raise RarecastError(f"The query failed: {cause or type(fault).__name__}.") from None
    if rows is not None:
        name = f"pulled-{re.sub(r'[^0-9T]', '', now()[:19])}.parquet"
        # Or a result that is again what it once was would pass for a copy of that file.
        rows = rows.replace_schema_metadata({"pulled_at": now("microseconds")})
        progress.deliver(table, subject, name, mark, lambda path: parquet.write_table(rows, path))
    log.info("%s: pulled %s", table.name, counted(0 if rows is None else len(rows), "row"))


def _engine(origin: Origin) -> sqlalchemy.Engine:
    address = re.sub("^postgres://", "postgresql://", str(origin.address))
    try:
        url = sqlalchemy.make_url(address)
        # Or the rest of the password would pass for the host, and be quoted in an alert.
        if "@" not in (url.host or ""):
            return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        cause = "in a password, write @ as %40"
    except (exc.ArgumentError, ImportError, ValueError) as error:
        cause = type(error).__name__
    raise SettingsError(
        f"{origin.variable} is no SQLAlchemy address, or its driver is not installed ({cause})."
    )


def _whole(origin: Origin) -> tuple[Any, Any]:
    """The user's query as a subquery, and all of its rows."""
    text = str(origin.sql).strip().rstrip(";").replace(":", r"\:")
    inner = sqlalchemy.text(f"{text}\n").columns().subquery("source")
    return inner, sqlalchemy.select(sqlalchemy.text("*")).select_from(inner)


def _names(connection: sqlalchemy.Connection, origin: Origin) -> list[str]:
    return list(connection.execute(_whole(origin)[1].where(sqlalchemy.false())).keys())


def _new_rows(
    connection: sqlalchemy.Connection, origin: Origin, last: dict[str, Any]
) -> tuple[pa.Table | None, dict[str, Any]]:
    (inner, query), names = _whole(origin), _names(connection, origin)
    if origin.watermark is None:
        pieces, total = [], 0
        for rows in _batches(connection, query):
            pieces.append(_table(names, rows))
            total += sum(int(_hash(row), 16) for row in rows)
        mark = {"rows": digest(total)}
        return _joined(pieces) if mark != last else None, mark
    if origin.watermark not in names:
        raise SettingsError(
            f"The query has no column {origin.watermark!r}. {suggestion(origin.watermark, names)}"
        )

    column: Any = sqlalchemy.column(origin.watermark)
    place = names.index(origin.watermark)
    newest = sqlalchemy.select(sqlalchemy.func.max(column)).select_from(inner)
    if (top := connection.scalar(newest)) is None:
        if connection.execute(query.limit(1)).first() is None:
            return None, last
        raise SettingsError(f"The query gives no row with a {origin.watermark!r}.")
    since = read_mark(last["kind"], last["since"]) if last else None
    if origin.start:
        query = query.where(
            (column > read_mark(type(top).__name__, origin.start)) | column.is_(None)
        )
    if since is not None:
        query = query.where((column >= since) | column.is_(None))
    # A row with a far-future time must not hide all that come before then.
    if (present := present_like(top)) is not None and top > present:
        top = connection.scalar(newest.where(column <= present)) or present
    window = window_start(top, origin.lookback)
    window = window if since is None else max(window, since)

    had, recent, pieces = Counter(last.get("had", {})), Counter[str](), []
    for rows in _batches(connection, query.order_by(column)):
        new = []
        for row in rows:
            is_recent = row[place] is None or row[place] >= window
            known = _hash(row) if is_recent or had else ""
            recent.update([known] * is_recent)
            if had[known] > 0:
                had[known] -= 1
            else:
                new.append(row)
        pieces += [_table(names, new)] if new else []
    return _joined(pieces), {"kind": type(top).__name__, "since": str(window), "had": dict(recent)}


def _batches(connection: sqlalchemy.Connection, query: Any) -> Iterator[Sequence[Any]]:
    return connection.execute(query.execution_options(yield_per=_ROWS_AT_ONCE)).partitions()


def _hash(row: Sequence[Any]) -> str:
    return hashlib.blake2b(repr(tuple(map(_steady, row))).encode(), digest_size=8).hexdigest()


def _steady(value: Any) -> Any:
    """Without the session's zone or an address in memory, which differ from pull to pull."""
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC)
    return bytes(value) if isinstance(value, memoryview) else value


def _table(names: list[str], rows: Sequence[Any]) -> pa.Table:
    return pa.table([_array(values) for values in zip(*rows, strict=True)], names=names)


def _array(values: Sequence[Any]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float} or (len(kinds) == 1 and kinds <= {str, bool, datetime, date, Decimal}):
        return pa.array(values)
    return pa.array([None if value is None else str(value) for value in values], pa.string())


def _joined(pieces: list[pa.Table]) -> pa.Table | None:
    """Where pieces disagree about a column, as SQLite allows, it is text."""
    if not pieces:
        return None
    for place, name in enumerate(pieces[0].column_names):
        if any(piece.schema[place].type == pa.string() for piece in pieces):
            pieces = [p.set_column(place, name, p.column(place).cast(pa.string())) for p in pieces]
    return pa.concat_tables(pieces, promote_options="permissive")
