import pandas as pd
import pytest
from tables.samples import zipped

from rarecast import read_table
from rarecast.errors import DataError, SettingsError
from rarecast.tables.layout import Layout
from rarecast.tables.pairing import attach, read_labels

LOTS = "lot,weight\n007,1.5\n07,2.5\n7,3.5\n"


def test_labels_in_the_same_zip_are_matched_by_position(saved):
    files = {"a/runs.data": "1.5 NaN\n2.5 4\n", "a/y.data": '-1 "19/07/2008"\n1 "20/07/2008"\n'}

    table = read_table(saved(zipped(files)), header=False, labels="y.data")

    assert list(table) == ["column_1", "column_2", "label_1", "label_2"]
    assert table.iloc[1].tolist() == [2.5, 4, 1, pd.Timestamp("2008-07-20")]


@pytest.mark.parametrize(("text", "name"), [("0\n1\n", "label_1"), ("failed\n0\n1\n", "failed")])
def test_a_file_of_one_column_gives_labels(saved, text, name):
    labels = read_labels(saved(LOTS), saved(text, "y.txt"), Layout(header=name == "failed"))

    assert labels.to_dict("list") == {name: ["0", "1"]}


def test_labels_that_are_nowhere_are_not_the_zips_only_table(saved):
    path = saved(zipped({"lots.csv": LOTS}))

    assert read_labels(path, "absent.csv", Layout()) is None
    with pytest.raises(DataError, match=r"no file of labels at absent\.csv"):
        read_table(path, labels="absent.csv")


def test_labels_are_matched_by_id_in_any_order(saved):
    labels = saved("failed,LOT\nyes,7\nno,007\nyes,8\n", "y.csv")

    table = read_table(saved(LOTS), labels=labels, id="Lot")

    assert list(table) == ["lot", "weight", "failed"]
    assert table["failed"].fillna("").tolist() == ["no", "", "yes"]


def test_an_id_may_span_columns_and_formats_and_a_blank_one_matches_nothing():
    cells = pd.DataFrame({"lot": ["1", "1", None], "wafer": ["1", "2", "1"]}, index=[4, 5, 9])
    labels = pd.DataFrame({"lot": [1, 1, None], "wafer": [2, 1, 1], "y": ["b", "a", "c"]})

    joined = attach(cells, labels, ["lot", "wafer"])

    assert joined["y"].fillna("").to_dict() == {4: "a", 5: "b", 9: ""}


def test_labels_fill_the_gaps_in_a_column_of_the_same_name():
    joined = attach(pd.DataFrame({"y": ["1", None]}), pd.DataFrame({"Y": ["1", "0"]}))

    assert joined.to_dict("list") == {"y": ["1", "0"]}


@pytest.mark.parametrize(
    ("labels", "key", "cause"),
    [
        ("failed\n0\n1\n", "lot", "3 rows and its labels have 2"),
        ("lot,failed\n7,0\n7,1\n", "lot", "labels repeat an id, in rows 2"),
        ("lot,failed\nsecret,0\n", "lot", "None of its ids"),
        ("lot,failed\n7,0\n07,1\n007,1\n", None, "differs there in rows 1, 3.*--id"),
        ("lot,failed\n7,0\nsecret", "lot", r"Its labels, y\.csv: Row 2"),
    ],
)
def test_labels_that_cannot_be_matched_are_a_message(saved, labels, key, cause):
    with pytest.raises(DataError, match=cause) as refusal:
        read_table(saved(LOTS), labels=saved(labels, "y.csv"), id=key)

    assert "secret" not in str(refusal.value)


def test_a_misspelt_id_is_a_message(saved):
    with pytest.raises(SettingsError, match="Did you mean 'lot'"):
        read_table(saved(LOTS), id="lots")
