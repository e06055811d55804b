"""Each file here would take gigabytes to read, and is refused in far less."""

import gzip
import json
import os
import struct
import subprocess
import sys
import zipfile
from io import BytesIO

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet
from tables.samples import CSV, FORMATS, xlsx, zipped

from rarecast.errors import DataError
from rarecast.tables import limits
from rarecast.tables.reading import read_cells

MIB = 1 << 20
# The cap is on top of what the imports reserve, which differs from machine to machine.
CAPPED_READER = """
import json, resource, sys
from pathlib import Path
from rarecast.errors import DataError
from rarecast.tables.reading import read_table

cap = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + (768 << 20)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
outcomes = {}
for path in Path(sys.argv[1]).iterdir():
    try:
        outcomes[path.name] = f"{len(read_table(path))} rows"
    except (DataError, MemoryError) as error:
        outcomes[path.name] = repr(error)
print(json.dumps(outcomes))
"""


def zip_declaring(size):
    """It holds 8 MiB, and says otherwise."""
    content = bytearray(zipped({"a.csv": b"1,2\n" * 2 * MIB}))
    struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, size)
    return content


def workbook_with(old, new):
    with zipfile.ZipFile(BytesIO(FORMATS["xlsx"])) as book:
        return zipped({name: book.read(name).replace(old, new) for name in book.namelist()})


def as_parquet(columns):
    parquet.write_table(pa.table(columns), content := BytesIO(), store_schema=False)
    return content.getvalue()


def one_text_repeated():
    return pa.DictionaryArray.from_arrays(np.zeros(100_000, "int32"), ["x" * (MIB // 2)])


def empty_cells():
    return as_parquet(dict.fromkeys(names(501), pa.nulls(1_000_000)))


def names(count):
    return [f"c{number}" for number in range(count)]


FILES = {
    "gzip bomb": (lambda: gzip.compress(b"1,2\n" * MIB) * 2_000, "200 times its size"),
    "zip bomb": (lambda: zip_declaring(3 << 30), "200 times its size"),
    "zip that lies": (lambda: zip_declaring(100), "damaged"),
    "bomb in a bomb": (lambda: gzip.compress(gzip.compress(b"1" * MIB) * 9_000), "200 times"),
    "far corner": (lambda: workbook_with(b'r="G4"', b'r="XFD1048576"'), "stray cells"),
    "stray cell": (lambda: workbook_with(b'r="G4"', b'r="CU1000000"'), "stray cells"),
    "declared range": (lambda: workbook_with(b'"A1:G4"', b'"A1:XFD1048576"'), "3 rows"),
    "shared text": (lambda: xlsx(a=[["x" * 32_000] * 200] * 400), "MiB of memory"),
    "parquet text": (lambda: as_parquet({"a": one_text_repeated()}), "limit of 4 GiB"),
    "parquet cells": (empty_cells, "500,000,000 cells"),
    "columns": (lambda: b"a," * 2 * MIB + b"\n1\n", "20,000 columns"),
    "keys": (lambda: "".join(f'{{"{n}": 1}}\n' for n in names(50_000)).encode(), "20,000 columns"),
    "long cell": (lambda: b"a,b\n1,x\n2," + b"x" * 2 * MIB, "Row 2 has a cell over the limit"),
    "late endless line": (lambda: b"a,b\n" + b"1,2\n" * 200 + b"x" * 40 * MIB, "line over"),
    "endless json": (lambda: b'{"a": 1}\n{"a": "' + b"x" * 17 * MIB, "line over"),
}
SPARSE = {"endless line": (3 << 30, "line over"), "huge file": (5 << 30, "limit of 4 GiB")}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, (content, _) in FILES.items():
        (folder / name).write_bytes(content())
    for name, (size, _) in SPARSE.items():
        (folder / name).touch()
        os.truncate(folder / name, size)
    # Each thread, and Arrow's own allocator, reserves address space that it never uses.
    frugal = {
        "OMP_NUM_THREADS": "1",
        "MALLOC_ARENA_MAX": "1",
        "ARROW_DEFAULT_MEMORY_POOL": "system",
    }
    command = [sys.executable, "-c", CAPPED_READER, folder]
    done = subprocess.run(command, env=os.environ | frugal, stdout=subprocess.PIPE, check=True)
    for path in folder.iterdir():
        path.unlink()
    return json.loads(done.stdout)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_oversized_files_are_refused_under_a_memory_cap(outcomes):
    expected = {name: words for name, (_, words) in (FILES | SPARSE).items()}

    assert {name: outcomes[name] for name in expected if expected[name] not in outcomes[name]} == {}


def test_a_cell_just_under_the_limit_is_read(saved):
    note = "word, " * (limits.MOST_CELL_BYTES // 6 - 1) + "end"

    assert read_cells(saved(f'a,note\n1,"{note}"\n'))["note"][0] == note


def test_the_size_limit_holds_for_what_is_unpacked(saved, monkeypatch):
    monkeypatch.setattr(limits, "MOST_BYTES", 2 * len(CSV))

    with pytest.raises(DataError, match="Split it"):
        read_cells(saved(gzip.compress(3 * CSV)))
