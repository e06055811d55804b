import os
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from rarecast import read_table

DATA = os.environ.get("RARECAST_DATA", "")
RAW = Path(DATA) / "raw"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not DATA, reason="RARECAST_DATA does not name the public tables"),
]
BARE = {"header": False}
# For each folder: its rows, its columns, and the options that its files need.
TABLES = {
    "ai4i": (10_000, 14, {}),
    "aps": (2_002, 171, {}),
    "bank_marketing": (41_188, 21, {"member": "*-full.csv"}),
    "breast_coimbra": (116, 10, {}),
    "cervical_cancer": (858, 36, {}),
    "credit_default": (2 * 30_000, 25, {}),
    "diabetes_risk": (520, 17, {}),
    "framingham": (4_240, 16, {}),
    "glioma": (839, 24, {}),
    "hepatitis": (155, 20, BARE),
    "mammography": (11_183, 7, BARE),
    "ozone": (2_534, 74, BARE),
    "pima": (768, 9, BARE),
    "secom": (1_567, 592, BARE | {"labels": "secom_labels.data"}),
    "seismic_bumps": (2_584, 19, {}),
    "thyroid": (7_200, 22, BARE),
    "thyroid_recurrence": (383, 17, {}),
}


def tables_in(folder, **options):
    paths = [path for path in sorted((RAW / folder).iterdir()) if "description" not in path.name]
    return [read_table(path, **options) for path in paths]


def test_every_folder_is_listed():
    assert {folder.name for folder in RAW.iterdir()} == set(TABLES)


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@pytest.mark.parametrize("folder", TABLES)
def test_a_public_table_is_read_whole(folder):
    rows, columns, options = TABLES[folder]

    assert pd.concat(tables_in(folder, **options)).shape == (rows, columns)


@pytest.mark.parametrize("folder", [name for name, (*_, o) in TABLES.items() if "header" in o])
def test_a_public_table_without_a_header_asks_for_the_option(folder):
    with pytest.raises(ValueError, match="--no-header"):
        tables_in(folder, **TABLES[folder][2] | {"header": True})


def test_credit_default_is_the_same_as_csv_and_as_a_workbook():
    text, workbook = tables_in("credit_default")

    assert list(text.columns[:2]) == ["ID", "LIMIT_BAL"]
    assert_frame_equal(text, workbook)


def test_secom_gets_its_labels_and_times():
    (table,) = tables_in("secom", **TABLES["secom"][2])

    assert (table["label_1"] == 1).sum() == 104
    assert table["label_2"][0] == pd.Timestamp("2008-07-19 11:55")
