import gzip

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from support import lots
from tables.samples import zipped

from rarecast.errors import DataError
from rarecast.tables import streaming
from rarecast.tables.layout import Layout
from rarecast.tables.reading import read_placed_cells

ROWS = lots(3000).assign(
    remark=lambda rows: pd.Series('two\nlines, "quoted"', rows.index).where(rows.index % 7 == 0)
)
CSV = ROWS.to_csv(index=False)
FILES = {
    "csv": CSV.encode(),
    "title and totals": ("Lots, March\n\n" + CSV + "Total,,,,,,\n").encode("utf-8-sig"),
    "windows": ROWS.replace("A", "Köln")
    .to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    .encode("cp1252"),
    "empty rows": ROWS.reindex([n / 4 for n in range(12_000)]).to_csv(index=False).encode(),
    "gzip": gzip.compress(CSV.encode()),
    "json": ROWS.to_json(orient="records", lines=True).encode(),
    "parquet": ROWS.to_parquet(),
    "short row groups": ROWS.to_parquet(row_group_size=70),
    "zip": zipped({"lots.csv": CSV}),
}


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(streaming, "PIECE_BYTES", 30_000)


def pieces(folder, content):
    (path := folder / "lots").write_bytes(content)
    return path, list(streaming.read_in_pieces(path, Layout()))


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_the_pieces_add_up_to_the_whole_file(tmp_path, content):
    path, found = pieces(tmp_path, content)

    assert len(found) > 2
    assert_frame_equal(pd.concat(found), read_placed_cells(path))


def test_a_file_that_cannot_be_cut_comes_whole(tmp_path):
    (whole,) = pieces(tmp_path, CSV.encode("utf-16"))[1]

    assert len(whole) == 3000


@pytest.mark.parametrize(
    ("content", "message"),
    [(CSV.encode() + b"1,2", "Row 3,001 has 2 cells"), (FILES["gzip"][:-2000], "cut short")],
    ids=["csv", "gzip"],
)
def test_a_fault_far_down_is_named_by_its_place_in_the_file(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        pieces(tmp_path, content)
