"""Weka's ARFF: a list of attributes, and then CSV without a header.

scipy's reader refuses text attributes, and drops a row's surplus cells without a word.
"""

import re

import pandas as pd

from rarecast.errors import CutShortError, DataError
from rarecast.tables.delimited import read_delimited
from rarecast.tables.dialects import Dialect

ARFF_START = re.compile(rb"(?:\s|%[^\r\n]*+)*+@relation\s", re.I)
_DATA = re.compile(rb"^[ \t]*+@data\b", re.I | re.M)
_ATTRIBUTE = re.compile(r"""^[ \t]*+@attribute\s++(?:'(.*?)'|"(.*?)"|([^\s{]+))""", re.I | re.M)
_COMMENT = re.compile(rb"^%.*", re.M)


def read_arff(body: bytes, *, salvage: bool) -> pd.DataFrame:
    if not (start := _DATA.search(body)):
        raise CutShortError("It is ARFF, but has no @data line. Export it again.")
    names = ["".join(name) for name in _ATTRIBUTE.findall(body[: start.start()].decode())]
    data = _COMMENT.sub(b"", body[start.end() :]).lstrip()
    if data.startswith(b"{"):
        raise DataError("It is sparse ARFF. Export it as plain ARFF or CSV.")
    dialect = Dialect(quote="'" if b"'" in data else '"', padded=b", " in data)
    cells = read_delimited(data, dialect, header=False, salvage=salvage)
    if cells.shape[1] != len(names):
        raise DataError(
            f"It lists {len(names):,} attributes, and its rows have {cells.shape[1]:,} cells. "
            "Export it again."
        )
    return cells.mask(cells == "?").set_axis(names, axis=1)
