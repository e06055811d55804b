"""A text file's bytes, in whichever encoding, to UTF-8."""

import json
import re

from bs4.dammit import UnicodeDammit

from rarecast.errors import CutShortError, DataError

_MARKUP = re.compile(rb"\s*+<(\?xml|!doctype|html|table)|%PDF", re.I)
_ENDS_EARLY = ("unexpected end of data", "truncated data")


def as_utf8(content: bytes, *, salvage: bool) -> bytes:
    encoding = json.detect_encoding(content)  # any of the UTFs, with or without its mark
    if encoding != "utf-8" or not content.isascii():
        content = _decoded(content, encoding, salvage).encode()
    # Almost any bytes decode as UTF-16, but only text then has lines.
    has_no_lines = encoding.endswith(("-le", "-be")) and not re.search(rb"[\r\n]", content)
    if has_no_lines or b"\0" in content or _MARKUP.match(content):
        raise DataError(
            "It is not a workbook, Parquet or plain text: it holds markup or zero bytes. Export it "
            "as CSV or Parquet."
        )
    return content


def _decoded(content: bytes, encoding: str, salvage: bool) -> str:
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        whole = error.object[: error.start]
        # Left to UnicodeDammit, half a last character would garble all the others.
        if error.reason not in _ENDS_EARLY or (encoding == "utf-8" and whole.isascii()):
            return _in_code_page(content)
    if not salvage:
        raise CutShortError("It is cut short in the middle of a character. Export it again.")
    text = whole.decode(encoding)
    return text[: max(text.rfind("\n"), text.rfind("\r")) + 1]


def _in_code_page(content: bytes) -> str:
    decoded = UnicodeDammit(content, user_encodings=["windows-1252"])
    if decoded.contains_replacement_characters or decoded.unicode_markup is None:
        raise DataError("It is not text in any known encoding. Export it as CSV in UTF-8.")
    return decoded.unicode_markup
