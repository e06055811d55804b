"""How a text file parts its cells.

csv.Sniffer and its kin judge by character counts, and are misled by titles and decimal commas.
Here each dialect parses the top of the file, and the one that gives the most even rows wins.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rarecast.tables import limits
from rarecast.tables.numbers import NUMBER

if TYPE_CHECKING:
    from _csv import Reader

_DELIMITERS = ",;\t|"
_LINES_SNIFFED = 100
_CELLS_SNIFFED = 50
_BYTES_SNIFFED = 4 << 20
_QUOTED = re.compile(r'"[^"]*"')


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    quote: str = '"'
    padded: bool = False  # spaces in front of a cell mean nothing, even as delimiters


@dataclass(frozen=True)
class Record:
    cells: list[str]
    end: int  # the line on which it ends


def as_lines(body: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(body), encoding="utf-8", newline="")


def top_lines(body: bytes) -> list[str]:
    stream = as_lines(body)
    lines: list[str] = []
    size = filled = 0
    while filled < _LINES_SNIFFED and (size < _BYTES_SNIFFED or filled < 3):
        if not (line := stream.readline(limits.MOST_LINE_BYTES)):
            break
        limits.check_line(len(line))
        lines.append(line)
        size += len(line)
        filled += bool(line.strip(f'{_DELIMITERS} "\r\n')) or len(lines) > 100 * _LINES_SNIFFED
    return lines


def sniff(lines: list[str]) -> Dialect:
    text = "".join(lines)
    dialects = [Dialect(d, padded=f'{d} "' in text) for d in _DELIMITERS if d in text]
    unusual = [
        Dialect(d, "'", f"{d} '" in text) for d in _DELIMITERS if f"'{d}" in text or f"{d}'" in text
    ]
    if _may_be_spaced(lines):
        unusual += [Dialect(" ", padded=True), Dialect(" ")]
    fits = {dialect: _fit(records(lines, dialect)) for dialect in dialects or [Dialect()]}
    # An unusual dialect must give more even rows than any other; it wins no tie.
    fits |= {dialect: _fit(records(lines, dialect))[:1] for dialect in unusual}
    return max(fits, key=fits.__getitem__)


def parse(lines: Iterable[str], dialect: Dialect, *, strict: bool = False) -> "Reader":
    # Under the wrong delimiter, a wide line is one cell that the csv module finds too long.
    csv.field_size_limit(max(csv.field_size_limit(), 4 * limits.MOST_LINE_BYTES))
    return csv.reader(
        map(str.strip, lines) if dialect.padded and dialect.delimiter == " " else lines,
        delimiter=dialect.delimiter,
        quotechar=dialect.quote,
        skipinitialspace=dialect.padded,
        strict=strict,
    )


def records(lines: list[str], dialect: Dialect) -> list[Record]:
    """The records that hold anything, with their cells trimmed."""
    reader = parse(lines, dialect)
    return [
        Record([*map(str.strip, row)], reader.line_num) for row in reader if "".join(row).strip()
    ]


def usual_width(rows: list[Record]) -> tuple[int, int]:
    """The commonest number of cells, and how many records have it. A title may win no tie."""
    widths = Counter(len(row.cells) for row in reversed(rows) if len(row.cells) > 1)
    width, count = widths.most_common(1)[0] if widths else (1, 0)
    # One line with a comma, in a file of one column, is no header under a long title.
    return (1, 0) if count == 1 and len(rows) - widths.total() > 2 else (width, count)


def _fit(rows: list[Record]) -> tuple[float, ...]:
    """Even rows, and then whole numbers: 1,5;2,5 is as even at its commas as at its semicolon."""
    width, count = usual_width(rows)
    cells = [cell for row in rows for cell in row.cells[:_CELLS_SNIFFED]]
    return count, sum(map(bool, map(NUMBER.fullmatch, cells))) / max(len(cells), 1), width


def _may_be_spaced(lines: list[str]) -> bool:
    """Spaces are also found inside cells, so they count only beside numbers or quotes."""
    unquoted = (_QUOTED.sub("0", line) for line in lines if line.strip())
    rows = [line.split(maxsplit=_CELLS_SNIFFED)[:_CELLS_SNIFFED] for line in unquoted]
    if not rows or len(rows[0]) < 2 or "\t" in lines[-1]:
        return False
    words = [word for row in rows[len(rows) // 2 :] for word in row]
    others = [word for word in words if not NUMBER.fullmatch(word)]
    return len(others) < len(words) and set("".join(others)).isdisjoint(_DELIMITERS)
