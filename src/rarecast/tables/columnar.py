"""Parquet, to a frame whose columns keep their types."""

import pandas as pd
import pyarrow as pa
from pyarrow import compute, parquet

from rarecast.errors import CutShortError, DataError
from rarecast.tables import limits

PARQUET_MARK = b"PAR1"


def read_parquet(content: bytes) -> pd.DataFrame:
    try:
        table = _table(pa.py_buffer(content))
        # Long ids would lose digits as floats, which is what integers with gaps become.
        whole = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
        return table.replace_schema_metadata().to_pandas(types_mapper=whole.get)
    except (DataError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, OverflowError):
        raise CutShortError("It is Parquet, but damaged or cut short. Export it again.") from None


def _table(content: pa.Buffer) -> pa.Table:
    metadata = parquet.read_metadata(content)
    for field in metadata.schema.to_arrow_schema():
        if pa.types.is_nested(field.type):
            raise DataError(f"Column {field.name!r} holds lists or records. Flatten or omit it.")
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    rows = sum(group.num_rows for group in groups)
    limits.check_shape(rows, metadata.num_columns)
    limits.check_size(sum(group.total_byte_size for group in groups))
    stored = [metadata.schema.column(position) for position in range(metadata.num_columns)]
    limits.check_size(rows * sum(max(column.length, 0) for column in stored))

    # One long text, stored once, can fill every row. It is measured while it is still a code.
    texts = [
        column.path
        for position, column in enumerate(stored)
        if column.physical_type == "BYTE_ARRAY"
        and all(_is_coded(group.column(position)) for group in groups)
    ]
    table = parquet.ParquetFile(content, metadata=metadata, read_dictionary=texts).read()
    coded = [i for i, field in enumerate(table.schema) if pa.types.is_dictionary(field.type)]
    table.validate(full=True)
    limits.check_size(sum(_spelt_size(chunk) for i in coded for chunk in table[i].chunks))
    columns = [_decoded(values) if i in coded else values for i, values in enumerate(table.columns)]
    # pandas stores an index that has no name as a column; it is no part of the table.
    kept = [i for i, name in enumerate(table.column_names) if not name.startswith("__index_level_")]
    return pa.table(columns, names=table.column_names).select(kept)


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
