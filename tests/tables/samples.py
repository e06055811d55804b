"""One small table, written in each format by that format's own library."""

import gzip
import io
import zipfile
from datetime import date, datetime

import pandas as pd
import xlsxwriter
import xlwt

ROWS = [
    ["lot", "count", "weight", "city", "passed", "made", "started"],
    ["007", 7, 1234.5, "Köln", True, date(2024, 2, 1), datetime(2024, 2, 1, 8, 30, 15)],
    ["07", 8, 2.25, "NA", False, date(2024, 2, 13), datetime(2024, 2, 13, 23, 59, 59)],
    ["7", 9, None, "secret", True, date(2024, 3, 1), datetime(2024, 3, 1, 6, 0, 1)],
]
FRAME = pd.DataFrame(ROWS[1:], columns=ROWS[0])
CSV = FRAME.to_csv(index=False).encode()
ARFF = b"""% lots
@RELATION lots
@attribute 'lot name' string
@attribute weight real
@attribute grade {a,b}
@data
'one, two', 1.5, a
% a comment
secret,?,?
"""


def xlsx(hidden=(), **sheets):
    options = {"default_date_format": "dd/mm/yy", "in_memory": True}
    with xlsxwriter.Workbook(content := io.BytesIO(), options) as book:
        book.set_properties({"created": datetime(2024, 1, 1)})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(number, 0, row)
            if name in hidden:
                sheet.hide()
    return content.getvalue()


def xls(rows):
    sheet = (book := xlwt.Workbook()).add_sheet("lots")
    for number, row in enumerate(rows):
        for position, cell in enumerate(row):
            style = xlwt.easyxf(num_format_str="dd/mm/yy" if isinstance(cell, date) else "general")
            sheet.write(number, position, cell, style)
    book.save(content := io.BytesIO())
    return content.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, held in files.items():
            archive.writestr(zipfile.ZipInfo(name), held, method)
    return content.getvalue()


_SPELT = FRAME.astype({"made": str, "started": str})
JSON_LINES = _SPELT.to_json(orient="records", lines=True, force_ascii=False).encode()
PARQUET = FRAME.astype({"passed": str}).to_parquet()
FORMATS = {
    "csv": CSV,
    "utf-16": CSV.decode().encode("utf-16"),
    "spaces": FRAME.to_csv(index=False, sep=" ").encode(),
    "xlsx": xlsx(lots=ROWS),
    "xls": xls(ROWS),
    "parquet": PARQUET,
    "json lines": JSON_LINES,
    "gzip": gzip.compress(CSV, mtime=0),
    "gzip of json lines": gzip.compress(JSON_LINES, mtime=0),
    "zip": zipped({"lots.csv": CSV}),
    "zip of xlsx": zipped({"lots.xlsx": xlsx(lots=ROWS)}),
    "zip of gzip of parquet": zipped({"lots.gz": gzip.compress(PARQUET, mtime=0)}),
}
