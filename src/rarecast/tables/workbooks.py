"""A workbook's sheet, to the CSV that holds the same cells.

calamine lays a sheet out as a full rectangle, copies shared text into each cell, and aborts the
process if memory runs out. A few kilobytes can ask for gigabytes, so it runs in a process of its
own, with capped memory.
"""

import json
import signal
import subprocess
import sys
from pathlib import Path

from rarecast.errors import CutShortError, DataError, QuestionError, listing
from rarecast.tables import limits

XLS_MARK = b"\xd0\xcf\x11\xe0"
_EXPORTER = Path(__file__).with_name("sheet_export.py")


def sheet_as_csv(content: bytes, sheet: str | None) -> bytes:
    memory = limits.workbook_memory(len(content))
    # -P keeps this folder off the path, where numbers.py would hide the standard library's.
    command = [sys.executable, "-P", _EXPORTER, memory, json.dumps(sheet)]
    done = subprocess.run([*map(str, command)], input=content, capture_output=True, check=False)
    if -done.returncode in (signal.SIGABRT, signal.SIGSEGV):
        raise _too_large(memory)
    first_line, _, body = done.stdout.partition(b"\n")
    if done.returncode:
        raise RuntimeError(f"The workbook reader failed ({done.returncode}): {done.stderr!r}")
    match json.loads(first_line):
        case "damaged":
            raise CutShortError("It is a workbook, but damaged or cut short. Export it again.")
        case "locked":
            raise DataError("It is a workbook with a password. Save it without one.")
        case "large":
            raise _too_large(memory)
        case [_, _, *_] as names:
            unmatched = f", and {sheet!r} is none of them" if sheet else ""
            raise QuestionError(
                f"It has several sheets{unmatched}: {listing(names, 12)}. Say which is the table: "
                "--sheet NAME (sheet= in Python).",
                "sheet",
                names,
            )
    return body.replace(b"\0", b"")


def _too_large(memory: int) -> DataError:
    return DataError(
        "It is a workbook that is damaged, or over the limit of 100,000,000 cells or "
        f"{memory >> 20:,} MiB of memory. Delete stray cells far from the table, or export it as "
        "CSV."
    )
