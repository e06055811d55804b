import gzip
import io
import zipfile
from datetime import time, timedelta

import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal
from pyarrow import parquet
from tables.samples import ARFF, CSV, FORMATS, JSON_LINES, ROWS, xls, xlsx, zipped

from rarecast import read_table
from rarecast.errors import CutShortError, DataError, QuestionError
from rarecast.tables.layout import Layout
from rarecast.tables.reading import read_cells, read_placed_cells
from rarecast.tables.schema import Schema


@pytest.mark.parametrize("content", FORMATS.values(), ids=FORMATS)
def test_each_format_is_told_by_content_and_reads_as_the_csv(saved, content):
    table = read_table(saved(content, "export.dat"))

    assert table["lot"].tolist() == ["007", "07", "7"]
    assert_frame_equal(table, read_table(saved(CSV)))


@pytest.mark.parametrize("name", ["xlsx", "xls", "json lines"])
def test_cells_are_spelt_as_in_the_csv(saved, name):
    assert_frame_equal(read_cells(saved(FORMATS[name])), read_cells(saved(CSV)))


@pytest.mark.parametrize(
    "content", [xlsx(a=[["x", "y"], [1.234, 1]]), '{"x": 1.234, "y": 1}'], ids=["xlsx", "json"]
)
def test_a_stored_number_keeps_its_point_in_a_table_of_decimal_commas(saved, content):
    typed = Schema({"x": "number"}, decimal=",").impose(read_cells(saved(content)))

    assert typed.frame["x"].tolist() == [1.234]


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_that_stops_early_is_cut_short(saved, name):
    content = FORMATS[name]
    cut = content[: len(content) // 3] if name == "xls" else content[:-45]

    with pytest.raises(CutShortError, match="cut short") as refusal:
        read_table(saved(cut))

    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "content", [b"", b"\xef\xbb\xbf", b" \r\n,,\n", gzip.compress(b""), xlsx(a=[])], ids=range(5)
)
def test_an_empty_file_is_cut_short(saved, content):
    with pytest.raises(CutShortError, match="empty"):
        read_cells(saved(content))


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ("a,b\n1,x\n2,y\n3", CutShortError),
        ("a,b\n1,x\n\n2,y\n3\n\n", CutShortError),
        ('a,b\n1,x\n2,y\n3,"z', CutShortError),
        ('a,b\n1,x\n2,y\n"3', CutShortError),
        ("a,b\n1,ö\n2,y\n3,ö".encode()[:-1], CutShortError),
        ("a,b\n1,ö\n2,y\n3,ö".encode("utf-8-sig")[:-1], CutShortError),
        ("a,b\n1,x\n2,y\n3,z".encode("utf-16")[:-1], CutShortError),
        ('{"a": 1}\n{"a": 2}\n{"a": 3', CutShortError),
        ("a,b\n1,x\n3\n2,y\n", DataError),
        ("a,b\n1,x\n2,y\n3,z,z\n", DataError),
        ('{"a": 1}\n{"a": 3\n{"a": 2}\n', DataError),
    ],
)
def test_salvage_keeps_the_complete_rows_of_a_refused_file(saved, content, error):
    with pytest.raises(DataError) as refusal:
        read_cells(saved(content))

    assert type(refusal.value) is error
    assert read_cells(saved(content), salvage=True)["a"].tolist() == ["1", "2"]


@pytest.mark.parametrize("write", [lambda rows: xlsx(lots=rows), xls], ids=["xlsx", "xls"])
def test_a_sheet_may_have_titles_a_margin_units_and_totals(saved, write):
    units = [None, "pieces", "kg"]
    rows = [["Lots, March"], [], ROWS[0], units, *ROWS[1:], ["Total", 24, 1236.75]]

    table = read_table(saved(write([[None, *row] for row in rows])))

    assert_frame_equal(table, read_table(saved(CSV)))


def test_salvage_does_not_lose_the_rows_after_a_stray_quote(saved):
    for row in ('2,"y', '"2,y'):
        with pytest.raises(DataError, match="Row 2 opens a quote"):
            read_cells(saved(f"a,b\n1,x\n{row}\n3,z\n4,w\n"), salvage=True)


def test_a_sheet_without_a_header_keeps_its_first_row_and_its_places(saved):
    cells = read_placed_cells(saved(xlsx(a=[[1, "x"], [], [2, "y"]])), Layout(header=False))

    assert cells["column_1"].to_dict() == {0: "1", 2: "2"}


def test_a_sheet_gives_clock_times_as_text_and_keeps_large_numbers(saved):
    cells = read_cells(saved(xlsx(a=[["at", "size"], [time(8, 30), 1e20]])))

    assert cells.iloc[0].tolist() == ["08:30:00", "1e+20"]


def test_several_sheets_are_a_question(saved):
    path = saved(xlsx(Lots=ROWS, Empty=[], Notes=[["note"], ["hello"]]), "book.xlsx")

    for sheet in (None, "Lost"):
        with pytest.raises(QuestionError, match=r"^book\.xlsx: .*--sheet") as question:
            read_table(path, sheet=sheet)
        assert (question.value.option, question.value.choices) == ("sheet", ["Lots", "Notes"])
    assert len(read_table(path, sheet="lots")) == 3
    with pytest.raises(CutShortError, match="empty"):
        read_table(path, sheet="Empty")


def test_empty_and_hidden_sheets_are_no_question(saved):
    path = saved(xlsx(hidden=["lists"], empty=[], lots=ROWS, lists=[["grade"], ["a"]]))

    assert len(read_table(path)) == len(read_table(path, sheet="February")) == 3
    assert len(read_table(path, sheet="lists")) == 1


def test_several_members_are_a_question(saved):
    path = saved(zipped({"out/lots[1].csv": CSV, "out/tools.csv": "tool\nA\n", "README.md": "x"}))

    for member in (None, "*.csv", "lost.csv"):
        with pytest.raises(QuestionError, match="--member") as question:
            read_table(path, member=member)
        assert question.value.option == "member"
        assert question.value.choices == ["out/lots[1].csv", "out/tools.csv"]
    for member in ("out/lots[1].csv", "lots[1].csv", "lots*"):
        assert len(read_table(path, member=member)) == 3


def test_a_zip_with_one_table_is_read_whatever_member_says(saved):
    clutter = ["out/", "__MACOSX/._lots.csv", ".DS_Store", "ReadMe.txt", "lots.names", "a.pdf"]
    path = saved(zipped(dict.fromkeys(clutter, "") | {"out/lots.csv": CSV}))

    assert len(read_table(path)) == len(read_table(path, member="february.csv")) == 3


def test_options_for_other_kinds_of_file_are_ignored(saved):
    assert len(read_table(saved(CSV), sheet="a", member="b")) == 3
    assert "lot" in read_table(saved(JSON_LINES), header=False)


def test_json_keys_may_come_and_go(saved):
    cells = read_cells(saved('{"a": 12345678901234567890}\r\n\r\n{"b": " x ", "a": null}'))

    assert cells.fillna("").to_dict("list") == {"a": ["12345678901234567890", ""], "b": ["", "x"]}


def test_arff_is_read_under_its_attributes(saved):
    cells = read_cells(saved(ARFF)).fillna("")

    assert cells.to_dict("list") == {
        "lot name": ["one, two", "secret"],
        "weight": ["1.5", ""],
        "grade": ["a", ""],
    }


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquet_text_is_read_in_any_encoding(saved, encoding):
    table, content = pa.table({"lot": ["007", "07"]}), io.BytesIO()
    parquet.write_table(table, content, use_dictionary=False, column_encoding={"lot": encoding})

    assert read_table(saved(content.getvalue()))["lot"].tolist() == ["007", "07"]


def test_parquet_keeps_long_ids_and_durations(saved):
    stored = pd.DataFrame(
        {"id": pd.array([2**62 + 1, None]), "stay": [timedelta(hours=1)] * 2, "raw": [b"a", b"b"]}
    )

    table = read_table(saved(stored.to_parquet()), id="id")

    assert table.iloc[0].tolist()[:2] == [str(2**62 + 1), 3600]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"a": {"secret": 1}}', "Row 1 holds a list or a record"),
        ('{"a": 1, "a": "secret"}', "twice"),
        ('[{"a": "secret"}]', "JSON Lines"),
        ('[\n {\n  "a": "secret"\n }\n]', "JSON Lines"),
        ('// exported\n{"a": "secret", "b": 1}\n', "Row 1 is not one whole JSON object"),
        ('{"a": "secret\\ud800"}', "half a character"),
        ("<html><table><tr><td>secret", "markup"),
        (pd.DataFrame({"a": [["secret"]]}).to_parquet(), "lists or records"),
        (ARFF.replace(b"@attribute weight real\n", b""), "lists 2 attributes"),
        (zipped({}), "no table"),
        (zipped({"a.csv": CSV}, zipfile.ZIP_BZIP2), "another method"),
        (gzip.compress(gzip.compress(gzip.compress(CSV))), "more than 2 times"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_flat_table_names_the_cause_and_no_cell(saved, content, cause):
    with pytest.raises(DataError, match=cause) as refusal:
        read_table(saved(content))

    assert "secret" not in str(refusal.value)
