"""The feature store: one Parquet part for each file, and the table that they add up to.

DuckDB settles which row and label count, from a part's own key columns. Arrow then gathers the
features, so no name of a user's ever enters a query.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from rarecast.files import atomic
from rarecast.store.manifest import CheckedFile
from rarecast.tables.codec import Kind

# The reader trims names, so none of a user's begins with a space.
_ID, _EVENT = " id", " event"
_TYPES = {"number": pa.float64(), "category": pa.large_string(), "date": pa.timestamp("us")}

_CURRENT = """
    WITH keys AS (
        SELECT *, part::BIGINT << 32 | row AS position,
               coalesce(id, '') AS name, CASE WHEN id IS NULL THEN position END AS loner
        FROM arrivals
    )
    SELECT arg_max(part, position) FILTER (has_features) AS part,
           arg_max(row, position) FILTER (has_features) AS row,
           arg_max(event, position) FILTER (event IS NOT NULL) AS event
    FROM keys
    GROUP BY name, loner
    ORDER BY min(position) FILTER (has_features) NULLS LAST
"""


def write_part(path: Path, frame: pd.DataFrame, ids: pd.Series | None, events: pd.Series) -> None:
    keys = {_ID: pd.Series(index=frame.index, dtype="str") if ids is None else ids, _EVENT: events}
    write_parquet(path, pd.concat([pd.DataFrame(keys), frame], axis=1))


def write_parquet(path: Path, frame: pd.DataFrame) -> None:
    """Equal frames give equal bytes, which is how DVC knows that nothing needs training."""
    table = pa.Table.from_pandas(frame, preserve_index=False).combine_chunks()
    text = [field.name for field in table.schema if field.type == _TYPES["category"]]
    with atomic(path) as scratch:
        parquet.write_table(
            table.replace_schema_metadata(), scratch, use_dictionary=text, write_statistics=False
        )


@dataclass(frozen=True)
class Rows:
    """The table as it now stands, in the order of first arrival.

    `keys` has, for each row, its "part" (a position in `files`), its "row" there, and its "event".
    """

    folder: Path
    files: list[CheckedFile]
    keys: pd.DataFrame
    waiting_labels: int

    @classmethod
    def current(cls, folder: Path, files: list[CheckedFile]) -> "Rows":
        """A later row with a known id replaces it, but an empty label erases none."""
        if not files:
            empty = pd.DataFrame(columns=["part", "row", "event"])
            return cls(folder, files, empty.astype({"event": "boolean"}), 0)
        arrivals = pa.concat_tables(_keys(folder, file, part) for part, file in enumerate(files))
        with duckdb.connect() as database:
            database.register("arrivals", arrivals)
            keys = database.sql(_CURRENT).df().astype({"event": "boolean"})
        arrived = keys["part"].notna()
        waiting = int(keys["event"][~arrived].count())
        return cls(folder, files, keys[arrived].astype({"part": int, "row": int}), waiting)

    @property
    def labelled(self) -> pd.Series:
        return self.keys["event"].notna()

    def from_files(self, hashes: set[str]) -> pd.Series:
        return self.keys["part"].isin(
            [i for i, file in enumerate(self.files) if file.hash in hashes]
        )

    def absent(self, file: CheckedFile, names: Iterable[str]) -> list[str]:
        stored = set(parquet.read_schema(self.folder / file.part).names)
        return [name for name in names if name not in stored]

    def gather(self, chosen: pd.Series, kinds: dict[str, Kind]) -> pd.DataFrame:
        """These columns of the chosen rows. A column that a part lacks is missing there."""
        keys = self.keys[chosen]
        if keys.empty:
            return (
                pa.schema({n: _TYPES[kind] for n, kind in kinds.items()}).empty_table().to_pandas()
            )
        pieces = []
        for part, rows in keys.groupby("part")["row"]:
            stored = parquet.ParquetFile(self.folder / self.files[part].part).read(list(kinds))
            pieces.append(stored if _is_all(rows, stored) else stored.take(rows.to_numpy()))
        table = pa.concat_tables(pieces, promote_options="default")
        if not keys["part"].is_monotonic_increasing:
            table = table.take(np.argsort(np.argsort(keys["part"].to_numpy(), kind="stable")))
        present = set(table.column_names)
        columns = {
            n: table[n] if n in present else pa.nulls(len(keys), _TYPES[k])
            for n, k in kinds.items()
        }
        return pa.table(columns).to_pandas()


def _is_all(rows: pd.Series, stored: pa.Table) -> bool:
    return len(rows) == len(stored) and rows.is_monotonic_increasing


def _keys(folder: Path, file: CheckedFile, part: int) -> pa.Table:
    stored = parquet.ParquetFile(folder / file.part).read([_ID, _EVENT])
    return pa.table(
        {
            "id": stored[_ID],
            "event": stored[_EVENT],
            "part": np.full(len(stored), part),
            "row": np.arange(len(stored)),
            "has_features": np.full(len(stored), not file.labels_only),
        }
    )
