"""The program that `workbooks` runs: sheet_export.py MOST_MEMORY SHEET_AS_JSON < workbook.

It prints a line of JSON, which is either a word for what is wrong or the sheets that could be
meant. If that is one sheet, its cells follow as CSV.
"""

import csv
import io
import json
import sys
from datetime import timedelta

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)


def export(content: bytes, wanted: str | None) -> tuple[list[str], bytes]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
    # Excel itself tells no sheet names apart by letter case.
    names = [s.name for s in sheets if wanted and s.name.casefold() == wanted.casefold()] or [
        s.name for s in sheets if s.visible == SheetVisibleEnum.Visible
    ]
    filled = []
    for name in names:
        if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).height:
            filled.append(name)
            last = sheet
    return filled, _as_csv(last) if len(filled) == 1 else b""


def _as_csv(sheet: CalamineSheet) -> bytes:
    text = io.TextIOWrapper(written := io.BytesIO(), encoding="utf-8", newline="")
    rows = sheet.iter_rows(preserve_errors=True)
    # A stray cell far below the table brings a million empty rows.
    csv.writer(text).writerows(r if r.count("") == len(r) else map(_spelt, r) for r in rows)
    text.flush()
    return written.getvalue()


def _spelt(cell: object) -> object:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float):
        # A workbook keeps every number as a float, so the id 7 would become 7.0.
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
    return cell.value if isinstance(cell, CellError) else cell


def _cap_memory(most: int) -> None:
    if sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if soft == resource.RLIM_INFINITY or soft > most:
            resource.setrlimit(resource.RLIMIT_AS, (most, hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def main() -> None:
    _cap_memory(int(sys.argv[1]))
    verdict: str | list[str]
    body = b""
    try:
        verdict, body = export(sys.stdin.buffer.read(), json.loads(sys.argv[2]))
    except PasswordError:
        verdict = "locked"
    except MemoryError:
        verdict = "large"
    except BaseException as error:  # calamine panics on some damage, and a panic is no Exception.
        verdict = "large" if "limit exceeded" in str(error) else "damaged"
    sys.stdout.buffer.writelines([json.dumps(verdict).encode(), b"\n", body])


if __name__ == "__main__":
    main()
