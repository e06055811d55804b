"""How a text file parts its cells.

csv.Sniffer and its kin judge by character counts, and are misled by titles and decimal commas.
Here each dialect parses the top of the file, and the one that gives the most even rows wins.
"""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass

from rarecast.tables import limits
from rarecast.tables.numbers import NUMBER

_DELIMITERS = ",;\t|"
_LINES_SNIFFED = 100
_BYTES_SNIFFED = 4 << 20
_QUOTED = re.compile(r'"[^"]*"')


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    quote: str = '"'
    aligned: bool = False  # a run of spaces is one delimiter


@dataclass(frozen=True)
class Record:
    cells: list[str]
    start: int  # the number of lines above it
    end: int


def top_lines(body: bytes) -> list[str]:
    stream = io.TextIOWrapper(io.BytesIO(body), encoding="utf-8", newline="")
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
    dialects = [Dialect(delimiter) for delimiter in _DELIMITERS if delimiter in text]
    dialects += [Dialect(d.delimiter, "'") for d in dialects if f"'{d.delimiter}" in text]
    evenness = {dialect: _evenness(records(lines, dialect)) for dialect in dialects}
    best = max(evenness, key=evenness.__getitem__, default=Dialect())
    if _may_be_spaced(lines):
        for dialect in (Dialect(" ", aligned=True), Dialect(" ")):
            evenness[dialect] = _evenness(records(lines, dialect))
            if evenness[dialect][0] > max(evenness.get(best, (0, 0))[0], 0):
                best = dialect
    return best


def records(lines: list[str], dialect: Dialect) -> list[Record]:
    """The records that hold anything, with their cells trimmed."""
    # Under the wrong delimiter, a wide line is one cell that the csv module finds too long.
    csv.field_size_limit(max(csv.field_size_limit(), 4 * limits.MOST_LINE_BYTES))
    reader = csv.reader(
        (line.strip() for line in lines) if dialect.aligned else lines,
        delimiter=dialect.delimiter,
        quotechar=dialect.quote,
        skipinitialspace=dialect.aligned,
    )
    found, start = [], 0
    for row in reader:
        if "".join(row).strip():
            found.append(Record([*map(str.strip, row)], start, reader.line_num))
        start = reader.line_num
    return found


def usual_width(rows: list[Record]) -> tuple[int, int]:
    """The commonest number of cells, and how many records have it. A title may win no tie."""
    widths = Counter(len(row.cells) for row in reversed(rows) if len(row.cells) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def _evenness(rows: list[Record]) -> tuple[int, int]:
    return usual_width(rows)[::-1]


def _may_be_spaced(lines: list[str]) -> bool:
    """Spaces are also found inside cells, so they count only between numbers and plain words."""
    rows = [words for line in lines if (words := _QUOTED.sub("_", line).split(" ", 200)[:200])]
    rows = [words for row in rows if (words := [w for word in row if (w := word.strip("\r\n"))])]
    if not rows or len(rows[0]) < 2:
        return False
    words = [word for row in rows[len(rows) // 2 :] for word in row]
    others = [word for word in words if not NUMBER.fullmatch(word)]
    return len(others) < len(words) and not set("".join(others)) & set(_DELIMITERS)
