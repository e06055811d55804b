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


LINES = [f"{number:05},bolt,1\n" for number in range(9000)]


def test_an_inch_mark_near_the_top_does_not_have_the_first_piece_read_again(tmp_path, monkeypatch):
    sizes, read = [], streaming.cells_of
    monkeypatch.setattr(
        streaming, "cells_of", lambda text, **how: sizes.append(len(text)) or read(text, **how)
    )
    monkeypatch.setattr(streaming, "_MOST_LINES_IN_A_ROW", 10)
    path, found = pieces(tmp_path, "".join(['id,item,count\n1,12" pipe,1\n', *LINES]).encode())

    assert max(sizes) < 1.2 * streaming.PIECE_BYTES
    assert_frame_equal(pd.concat(found), read_placed_cells(path))


@pytest.mark.parametrize("place", [198, 2306], ids=["ends the top", "ends the first piece"])
def test_a_subtotal_at_a_cut_is_neither_lost_nor_repeated(tmp_path, place):
    lines = ["id,item,count\n", *LINES[:place], "Total       ,,\n", *LINES[place:]]
    path, found = pieces(tmp_path, "".join(lines).encode())

    assert place == 198 or found[0].index[-1] == place
    assert_frame_equal(pd.concat(found), read_placed_cells(path))


def test_a_stray_byte_does_not_blank_a_column_in_its_piece(tmp_path):
    content = "".join(["id,item,Größe\n", *LINES]).encode()

    with pytest.raises(DataError, match="mixes two encodings"):
        pieces(tmp_path, content.replace(b"08000,bolt", b"08000,b\xf6lt"))
