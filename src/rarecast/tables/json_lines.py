"""JSON Lines, to a frame of text cells."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rarecast.errors import CutShortError, DataError
from rarecast.tables import limits

# Also under a few stray lines, which would otherwise make it pass for CSV.
JSON_START = re.compile(
    rb'\s*+(\[\s*+)?\{\s*+("|\}|$)|([^\r\n]*+[\r\n]++){1,3}\{ ?"[^\r\n]*\}[\r\n]'
)
# Numbers stay as written, as in a CSV. Pairs, unlike a dict, show a key that is used twice.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=tuple
)


def read_json_lines(body: bytes, *, salvage: bool) -> pd.DataFrame:
    """A column for each key, in the order in which keys first appear."""
    columns: dict[str, tuple[list[int], list[str | None]]] = {}
    count = 0
    for count, record in enumerate(_records(body, salvage), 1):
        for name, value in record:
            if name not in columns:
                columns[name] = [], []
                limits.check_shape(count, len(columns))
            rows, cells = columns[name]
            if rows and rows[-1] == count:
                raise DataError(f"Row {count:,} has the key {name!r} twice. Keep one.")
            if isinstance(value, list | tuple):
                raise DataError(
                    f"Row {count:,} holds a list or a record under a key. Flatten or omit it."
                )
            rows.append(count)
            cells.append(None if value is None else str(value))
    limits.check_shape(count, len(columns))
    try:
        return pd.DataFrame({name: _spread(*held, count) for name, held in columns.items()})
    except UnicodeEncodeError:
        raise DataError("It has a \\u escape that is half a character. Export it again.") from None


def _records(body: bytes, salvage: bool) -> Iterator[tuple[tuple[str, Any], ...]]:
    lines = io.TextIOWrapper(io.BytesIO(body), encoding="utf-8")
    filled = (
        line for line in iter(lambda: lines.readline(limits.MOST_LINE_BYTES), "") if line.strip()
    )
    for row, line in enumerate(filled, 1):
        limits.check_line(len(line))
        try:
            record = _DECODER.decode(line)
        except (json.JSONDecodeError, RecursionError):
            if salvage:
                continue
            if not line.endswith("}\n") and next(filled, None) is None:
                raise CutShortError(f"It is cut short in row {row:,}. Export it again.") from None
            record = None
        if not isinstance(record, tuple):
            raise DataError(
                f"Row {row:,} is not one whole JSON object. Export it as JSON Lines, with an "
                "object on each line."
            )
        yield record


def _spread(rows: list[int], cells: list[str | None], count: int) -> Any:
    places = np.full(count, -1)
    places[np.array(rows) - 1] = np.arange(len(rows))
    return pd.array(cells, dtype="str").take(places, allow_fill=True)
