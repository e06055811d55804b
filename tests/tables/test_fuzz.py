"""Whatever the bytes, the reader gives a table or an error that a user can act on."""

import warnings
import zipfile
from contextlib import suppress
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables.samples import ARFF, FORMATS, zipped

from rarecast import read_table
from rarecast.errors import RarecastError
from rarecast.tables.layout import Layout
from rarecast.tables.reading import read_cells
from rarecast.tables.streaming import read_spilling

SAMPLES = FORMATS | {"arff": ARFF}
PIECES = [
    *",,,;\t|\"' \n\n\r{}[]:-.%éa01",
    *["NA", "1,5", "Total", "sep=", "kg", "X1", "(12)", "1e999", "\u2028", "\x1c", "\u0661"],
    *["13/02/2024", "2024-02-01", "9999-12-31", "1 Feb 24", " 10:00", "+01:00", " PM", "Z"],
]
EDITS = st.lists(
    st.tuples(st.integers(0, 10_000), st.integers(0, 4), st.binary(max_size=4)), max_size=4
)


def fuzz(examples):
    return settings(max_examples=examples, deadline=None, derandomize=True, database=None)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("fuzz") / "file"

    def read_any(content, header=True):
        path.write_bytes(content)
        with suppress(RarecastError), warnings.catch_warnings():
            # A library's warning could quote a cell.
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", ResourceWarning)
            warnings.filterwarnings("ignore", "Column .* should hold")
            read_table(path, header=header, timezone=None if header else "Europe/Berlin")
        if not content.startswith((b"PK", b"\xd0")):
            with suppress(RarecastError):
                read_cells(path, Layout(header=header), salvage=True)
        with suppress(RarecastError):
            read_spilling(path, Layout(header=header))

    return read_any


def edited(content, edits):
    for place, length, inserted in edits:
        place %= len(content) + 1
        content = content[:place] + inserted + content[place + length :]
    return content


@fuzz(100)
@given(st.sampled_from([b"", b"PAR1", b"PK\x03\x04", b"\x1f\x8b", b"\xff\xfe", b'{"']), st.binary())
def test_random_bytes(read, start, rest):
    read(start + rest)


@fuzz(200)
@given(st.lists(st.sampled_from(PIECES), max_size=40), st.booleans())
def test_random_text(read, pieces, header):
    read("".join(pieces).encode(), header)


@pytest.mark.parametrize("name", SAMPLES)
@fuzz(15)
@given(edits=EDITS, kept=st.none() | st.floats(0, 1))
def test_each_format_changed_and_cut(read, name, edits, kept):
    content = edited(SAMPLES[name], edits)
    read(content if kept is None else content[: int(kept * len(content))])


@fuzz(15)
@given(st.sampled_from(["xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"]), EDITS)
def test_a_workbook_changed_inside_a_sound_zip(read, part, edits):
    with zipfile.ZipFile(BytesIO(FORMATS["xlsx"])) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    read(zipped(parts | {part: edited(parts[part], edits)}))
