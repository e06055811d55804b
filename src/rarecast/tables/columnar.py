"""Parquet, to a frame whose columns keep their types."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import compute, parquet

from rarecast.errors import CutShortError, DataError
from rarecast.tables import limits
from rarecast.tables.chunks import WHOLE_NUMBERS

PARQUET_MARK = b"PAR1"


def read_parquet(content: bytes) -> pd.DataFrame:
    with _reading():
        table = _opened(pa.py_buffer(content), limited=True).read()
        limits.check_size(_coded_size(table))
        return _frame(table)


def read_parquet_pieces(path: Path, most_cells: int, *, limited: bool) -> Iterator[pd.DataFrame]:
    """Indexed by place in the file. Unless `limited`, only each piece must keep to the limits."""
    with _reading():
        file, done, size = _opened(path, limited=limited), 0, 0
        # A piece costs a little for each column, so a wide table's must not be too short.
        at_once = max(
            most_cells // max(file.metadata.num_columns, 1), min(most_cells // 1000, 2000)
        )
        for table in _tables(file, max(at_once, 1)):
            limits.check_size(size := size * limited + _coded_size(table))
            yield _frame(table).set_axis(pd.RangeIndex(done, done := done + len(table)))


def _tables(file: parquet.ParquetFile, rows: int) -> Iterator[pa.Table]:
    """At least one. Arrow ends a batch with each row group, however short."""
    held: list[pa.RecordBatch] = []
    count = 0
    for batch in file.iter_batches(rows):
        if count + len(batch) > rows:
            yield pa.Table.from_batches(held)
            held, count = [], 0
        held.append(batch)
        count += len(batch)
    yield pa.Table.from_batches(held) if held else file.read()


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (DataError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, OverflowError):
        raise CutShortError("It is Parquet, but damaged or cut short. Export it again.") from None


def _opened(source: pa.Buffer | Path, *, limited: bool) -> parquet.ParquetFile:
    metadata = parquet.read_metadata(source)
    for field in metadata.schema.to_arrow_schema():
        if pa.types.is_nested(field.type):
            raise DataError(f"Column {field.name!r} holds lists or records. Flatten or omit it.")
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    rows = sum(group.num_rows for group in groups)
    stored = [metadata.schema.column(position) for position in range(metadata.num_columns)]
    limits.check_shape(rows * limited, metadata.num_columns)
    if limited:
        limits.check_size(sum(group.total_byte_size for group in groups))
        limits.check_size(rows * sum(max(column.length, 0) for column in stored))

    # One long text, stored once, can fill every row. It is measured while it is still a code.
    texts = [
        column.path
        for position, column in enumerate(stored)
        if column.physical_type == "BYTE_ARRAY"
        and all(_is_coded(group.column(position)) for group in groups)
    ]
    return parquet.ParquetFile(
        source, metadata=metadata, read_dictionary=texts, pre_buffer=False, buffer_size=1 << 16
    )


def _coded_size(table: pa.Table) -> int:
    table.validate(full=True)
    coded = (values for values in table.columns if pa.types.is_dictionary(values.type))
    return sum(_spelt_size(chunk) for values in coded for chunk in values.chunks)


def _frame(table: pa.Table) -> pd.DataFrame:
    columns = [_decoded(v) if pa.types.is_dictionary(v.type) else v for v in table.columns]
    # pandas stores an index that has no name as a column; it is no part of the table.
    kept = [i for i, name in enumerate(table.column_names) if not name.startswith("__index_level_")]
    plain = pa.table(columns, names=table.column_names).select(kept)
    return plain.to_pandas(types_mapper=WHOLE_NUMBERS.get)


def _is_coded(chunk: parquet.ColumnChunkMetaData) -> bool:
    # Arrow cannot read the delta encodings as codes.
    return chunk.has_dictionary_page and not any("DELTA" in name for name in chunk.encodings)


def _spelt_size(chunk: pa.DictionaryArray) -> int:
    if pa.types.is_primitive(chunk.dictionary.type):
        return 0
    return compute.sum(compute.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0


def _decoded(values: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = values.type.value_type
    kind = pa.large_string() if kind == pa.string() else kind
    return pa.chunked_array([c.dictionary.cast(kind).take(c.indices) for c in values.chunks], kind)
