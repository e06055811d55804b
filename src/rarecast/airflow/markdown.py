"""Airflow shows notes and banners as Markdown, in which a column's name must stay text."""

import re

_WORD_JOINER = "\u2060"


def as_text(text: str) -> str:
    # Addresses become links even when escaped, unless something invisible breaks them up.
    unlinked = re.sub(r"(?i)(?<=www)(?=\.)|(?=://|@)", _WORD_JOINER, " ".join(text.split()))
    return re.sub(r"[\\`*_\[\]<>&|~#!$]", r"\\\g<0>", unlinked)
