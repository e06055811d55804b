import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from rarecast import read_table
from rarecast.errors import DataError
from rarecast.tables import limits
from rarecast.tables.reading import read_cells
from rarecast.tables.schema import Schema

CLEAN = "lot,weight,city,made\n007,1234.5,Köln,2024-02-01\n07,2.25,NA,2024-02-13\n7,,,2024-03-01\n"
EXPECTED = pd.DataFrame(
    {
        "lot": ["007", "07", "7"],
        "weight": [1234.5, 2.25, np.nan],
        "city": ["Köln", "NA", None],
        "made": pd.to_datetime(["2024-02-01", "2024-02-13", "2024-03-01"]),
    }
)


def with_dates(*spellings):
    text = CLEAN
    for iso, spelling in zip(["2024-02-01", "2024-02-13", "2024-03-01"], spellings, strict=True):
        text = text.replace(iso, spelling)
    return text


SPELLINGS = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without its mark": CLEAN.encode("utf-16-le"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "bare cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "title": "Lots, March\n\n" + CLEAN,
    "padded title": "Lots,,,\n,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n07", "\n\n,,,\n  \n07") + ",,,\n",
    "totals": CLEAN + "Total,1236.75,,\n",
    "spaces": CLEAN.replace(",", " , "),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "marker": CLEAN.replace("7,,", "7,n/a,"),
    "day first": with_dates("01.02.2024", "13.02.2024", "01.03.2024"),
    "month first": with_dates("2/1/24", "2/13/24", "3/1/24"),
    "twelve hours": with_dates("2/1/2024 12:00 AM", "2/13/2024 12:00 AM", "3/1/2024 12:00 AM"),
    "month names": with_dates("01-Feb-2024", "13 February 2024", '"Mar 1, 2024"'),
}


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(saved, content):
    assert_frame_equal(read_table(saved(content)), EXPECTED)


def test_parquet_reads_as_csv_does(tmp_path):
    stored = EXPECTED.astype({"city": "category"}).set_axis([5, 3, 9])
    stored.to_parquet(tmp_path / "lots.parquet")

    assert_frame_equal(read_table(tmp_path / "lots.parquet"), EXPECTED)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (CLEAN + "9,secret", "Row 4 has 2 cells where the header has 4"),
        (CLEAN.replace("2024-02-13", '"secret'), "quote"),
        ("a,b,A\n1,2,3\n", "'a', 'A' repeat"),
        ("1.5,0,0\n2.5,1,0\n", "Add a header line"),
        ("1.5,0.3,secret\n2.5,1.2,secret\n", "Add a header line"),
        (b"PK\x03\x04\x00\x00secret", "workbook"),
        (b"\x00\x01secret", "Export it as CSV or Parquet"),
        (b"PAR1secret", "damaged"),
        ("a,b\nx,01/02/2024\n", "day-first or month-first"),
        ("a,b\nx,13/02/2024\ny,02/13/2024\n", "mixes"),
        ("a;b\nx;1,234\n", "decimals or thousands"),
    ],
)
def test_a_bad_or_ambiguous_file_names_the_cause_and_no_cell(saved, content, cause):
    with pytest.raises(DataError, match=f"^lots.csv: .*{cause}") as refusal:
        read_table(saved(content))

    assert "secret" not in str(refusal.value)


def test_options_settle_what_the_file_cannot(saved):
    table = read_table(saved("a;b\n1,234;01/02/2024\n"), date_order="day-first", decimal=",")

    assert table.iloc[0].tolist() == [1.234, pd.Timestamp("2024-02-01")]


def test_a_file_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(limits, "MOST_BYTES", 10)

    with pytest.raises(DataError, match="Split it"):
        read_table(saved(CLEAN))


def test_the_first_file_fixes_the_date_order_for_later_ones(saved):
    schema = Schema.infer(read_cells(saved("a,made\nx,13/02/2024\n")))

    later = schema.impose(read_cells(saved("a,MADE\nx,01/02/2024\n")))

    assert later.frame["made"][0] == pd.Timestamp("2024-02-01")
    with pytest.raises(DataError, match="another order"):
        schema.impose(read_cells(saved("a,made\nx,01/02/2024\ny,02/13/2024\n")))


def test_a_slip_in_a_number_column_is_reported_by_row(saved):
    rows = [f"x,{number}.5" for number in range(50)]
    rows[7] = "x,secret"

    with pytest.warns(UserWarning, match=r"'b' should hold numbers, and 1 of its 50 .*\(rows 8\)"):
        table = read_table(saved("\n".join(["a,b", *rows])))

    assert table["b"].isna().tolist() == [row == 7 for row in range(50)]


def test_a_ledgers_debits_are_negative_and_grades_are_not(saved):
    table = read_table(saved('sum,grade\n"(1,234.50)",1-\n12.50-,2\n(40),(3)\n-1e-3,2\n'))

    assert table["sum"].tolist() == [-1234.5, -12.5, -40, -0.001]
    assert table["grade"].tolist() == ["1-", "2", "(3)", "2"]


def test_long_ids_keep_every_digit(saved):
    table = read_table(saved("card,b\n4000123412341231,1\n9000123412341233,2\n"))

    assert table["card"].tolist() == ["4000123412341231", "9000123412341233"]


@given(
    st.lists(
        st.tuples(st.floats(allow_nan=False), st.text('ab,;"\n é', max_size=6)),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from(",;\t|"),
)
def test_what_csv_writes_is_read_back(tmp_path_factory, rows, delimiter):
    rows = [(number, f"x{text}x") for number, text in rows]
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([("n", "t"), *rows])
    (path := tmp_path_factory.mktemp("csv") / "t.csv").write_bytes(text.getvalue().encode())

    assert list(read_table(path).itertuples(index=False, name=None)) == rows


@pytest.mark.parametrize(("last", "rows"), [("Total,61,1", 3), ("Total,95,1", 2)])
def test_a_last_row_that_says_total_is_kept_unless_it_sums(saved, last, rows):
    assert len(read_cells(saved(f"surgery,age,died\nNone,40,0\nPart,55,0\n{last}\n"))) == rows


def test_a_currency_or_percent_sign_leaves_a_number_unless_currencies_differ(saved):
    text = "paid;fee;rate;mixed\n1.234,50 €;-$5,25;12,5%;$1\n2 €;($10,00);7 %;€2\n"

    table = read_table(saved(text))

    assert table.to_numpy().tolist() == [[1234.5, -5.25, 0.125, "$1"], [2, -10, 0.07, "€2"]]
