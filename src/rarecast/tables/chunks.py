"""A spilled column's rows on disk, as Arrow writes them. Small tables need none of this."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from rarecast.tables.spilling import Scratch

_ROWS_IN_A_CHUNK = 1 << 17
# Long ids would lose digits as floats, which is what integers with gaps become.
WHOLE_NUMBERS = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


@dataclass(frozen=True)
class Chunk:
    """Some consecutive rows of one column."""

    start: int
    stop: int
    schema: pa.Schema
    scratch: Scratch
    offset: int
    size: int

    def read(self) -> pa.Table:
        content = pa.py_buffer(os.pread(self.scratch.file.fileno(), self.size, self.offset))
        return pa.table(pa.ipc.read_record_batch(content, self.schema))


def written(values: pd.Series, start: int, scratch: Scratch) -> Iterator[Chunk]:
    plain = isinstance(values.dtype, np.dtype) and values.dtype.kind == "f"
    (column,) = pa.table({"": values.to_numpy() if plain else pa.array(values)}).columns
    # A column with no rows still has a chunk, which keeps its type.
    for first in range(0, max(len(column), 1), _ROWS_IN_A_CHUNK):
        batch = pa.record_batch({"": column.slice(first, _ROWS_IN_A_CHUNK).combine_chunks()})
        content, at = batch.serialize(), start + first
        yield Chunk(
            at, at + len(batch), batch.schema, scratch, scratch.append(content), content.size
        )


def read_column(chunks: list[Chunk], start: int, stop: int, rows: np.ndarray | None) -> pd.Series:
    def gap(length: int) -> pa.Table:
        return pa.table({"": pa.nulls(length, chunks[0].schema[0].type)})

    tables, done = [], start
    for chunk in chunks:
        if chunk.start < stop and chunk.stop > start:
            if chunk.start > done:
                tables.append(gap(chunk.start - done))
            tables.append(chunk.read().slice(max(start - chunk.start, 0)))
            done = chunk.stop
    if done < stop or not tables:
        tables.append(gap(stop - done))
    values = pa.concat_tables(tables, promote_options="permissive")[0][: stop - start]
    values = values if rows is None else values.take(rows)
    mapper = WHOLE_NUMBERS.get if values.null_count and values.type in WHOLE_NUMBERS else None
    return values.to_pandas(types_mapper=mapper)
