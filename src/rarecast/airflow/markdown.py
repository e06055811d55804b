"""Airflow shows notes and banners as Markdown, in which a column's name must stay text."""

import re

_WORD_JOINER = "\u2060"
_LONGEST_NOTE = 1000


def as_text(text: str) -> str:
    # Addresses become links even when escaped, unless something invisible breaks them up.
    unlinked = re.sub(r"(?i)(?<=www)(?=\.)|(?=://|@)", _WORD_JOINER, " ".join(text.split()))
    return re.sub(r"[\\`*_\[\]<>&|~#!$]", r"\\\g<0>", unlinked)


def as_note(*lines: str) -> str:
    """Airflow refuses a longer note, and the task that wrote it would fail."""
    note = "\n".join(f"{'- ' * (len(lines) > 1)}{as_text(line)}" for line in lines)
    return note if len(note) <= _LONGEST_NOTE else note[: _LONGEST_NOTE - 1].rstrip("\\") + "…"
