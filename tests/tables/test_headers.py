import pytest
from pandas.testing import assert_frame_equal

from rarecast import read_table
from rarecast.errors import DataError
from rarecast.tables.layout import Layout
from rarecast.tables.reading import read_cells

NAMES = "name,weight,length\n"
DATA = "Ann,1.5,10\nBob,2.5,20\nCyd,3.5,30\nDee,4.5,40\nEve,5.5,50\n"
TOPS = {
    "units": NAMES + ",kg,mm\n",
    "one unit": NAMES + "-,kg,\n",
    "units in brackets": NAMES + "[text],[kilograms],[millimetres]\n",
    "the same unit twice": NAMES + "text,mm,mm\n",
    "no units": NAMES + ",-,-\n",
    "a rule": NAMES + "----,------,------\n",
    "units and a rule": NAMES + ",kg,mm\n----,------,------\n",
    "stand-ins above": ",X1,Y\n" + NAMES,
    "groups above": "who,size,size\n" + NAMES,
    "merged groups above": "who,size,\n" + NAMES,
    "title, names and units": "Lots\n\n" + NAMES + ",kg,mm\n",
    "facts above": "Site,Ulm\nRows,5\n" + NAMES,
    "padded facts above": "Site,Ulm,\nRows,5,\n,,\n" + NAMES,
    "a title with commas": "Lots, March, Ulm, final\n" + NAMES,
    "Excel's hint": "sep=,\r\n" + NAMES,
    "quoted names": "'name','weight','length'\n",
}


@pytest.mark.parametrize("top", TOPS.values(), ids=TOPS)
def test_lines_around_the_names_change_nothing(saved, top):
    assert_frame_equal(read_table(saved(top + DATA)), read_table(saved(NAMES + DATA)))


def test_units_are_skipped_above_a_single_row_and_under_numbered_names(saved):
    assert read_table(saved("x1,x2\nkg,mm\n1,2\n")).to_dict("list") == {"x1": [1], "x2": [2]}


def test_the_header_of_a_second_file_joined_on_is_no_row(saved):
    assert len(read_table(saved(2 * (NAMES + DATA)))) == 10
    assert len(read_table(saved("0,1\n0,1\n1,1\n"))) == 2


@pytest.mark.parametrize(
    "first",
    [
        "Zoe,NA,?",
        "Zoe,ERR,ERR",
        "Zoe,ERR,7",
        "Zoe,ERR,",
        "Bob,low,high",
        "Zoe,<1,>9",
        "Zoe,#NUM!,#DIV/0!",
        "Zoe,,",
    ],
)
def test_a_first_row_with_bad_cells_is_still_a_row(saved, first):
    assert len(read_cells(saved(f"{NAMES}{first}\n{DATA}"))) == 6


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{NAMES}Zoe,secret,long\n{DATA}", "data or a second header"),
        ("weight,length\n" + DATA, "2 names where its rows have 3"),
        ("1/2/2024,secret,?\n1/3/2024,secret,5\n", "--no-header"),
        ("Ann,secret,secret\nBob,secret,no\n", "--no-header"),
        ("note\nfine\nfine\nsecret, very\n", "Row 3 has 2 cells"),
        ('a,b\n1,"secret\n2,x\n3,"y\n4,z\n', "Row 1 opens a quote"),
    ],
)
def test_rows_that_would_be_lost_are_a_message(saved, content, cause):
    with pytest.raises(DataError, match=cause) as refusal:
        read_cells(saved(content))

    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ('-1 "19/07/2008 11:55"\r\n1 "a  b"\r\n', [["-1", "19/07/2008 11:55"], ["1", "a  b"]]),
        ("1 2  \n3 4  \n", [["1", "2"], ["3", "4"]]),
        ("  1.0  -2\n-10.0   4", [["1.0", "-2"], ["-10.0", "4"]]),
        ("0.5,'-1'\n0.7,'1'\n", [["0.5", "-1"], ["0.7", "1"]]),
        ("1,'a, b'\n2,'c'\n3,'d'\n", [["1", "a, b"], ["2", "c"], ["3", "d"]]),
        ("1,'tis\n2,'so'\n3,boys'\n", [["1", "'tis"], ["2", "'so'"], ["3", "boys'"]]),
        ('1, "a, b"\n2, "c, ""d"""\n', [["1", "a, b"], ["2", 'c, "d"']]),
        ('1,"a\nb"\n2,5" disk\n', [["1", "a\nb"], ["2", '5" disk']]),
        ("1,5;2,5\n3,5;4,5\n", [["1,5", "2,5"], ["3,5", "4,5"]]),
        ("1,a;b,2\n3,c;d,4\n", [["1", "a;b", "2"], ["3", "c;d", "4"]]),
        ("sep=:\n1:a,b\n", [["1", "a,b"]]),
        ("Lots\n1,,2,\n3,,4,\n", [["1", "", "2"], ["3", "", "4"]]),
        ("a,,\n3,5,4\n", [["a", "", ""], ["3", "5", "4"]]),
        ("no defect\nbig defect\n", [["no defect"], ["big defect"]]),
        ("2024-02-01 10:00\n2024-02-01 11:00\n", [["2024-02-01 10:00"], ["2024-02-01 11:00"]]),
    ],
)
def test_a_file_without_a_header_has_numbered_columns(saved, content, rows):
    cells = read_cells(saved(content), Layout(header=False))

    assert cells.fillna("").to_numpy().tolist() == rows
    assert list(cells) == ["column_1", "column_2", "column_3"][: len(rows[0])]


def test_one_column_is_not_split_at_its_spaces(saved):
    assert read_cells(saved("grade\nClass 1\nClass 2\n"))["grade"][0] == "Class 1"
