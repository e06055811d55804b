"""The JSON files in which a workspace keeps its state."""

import getpass
import logging
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel

from rarecast.errors import DamageError, DataError
from rarecast.files import json_text, read_json, write_text

log = logging.getLogger(__name__)


def now(timespec: str = "seconds") -> str:
    return datetime.now(UTC).isoformat(timespec=timespec)


def spoken(moment: str) -> str:
    return f"{moment[:10]} {moment[11:16]} UTC"


def actor() -> str:
    """Who is at the keyboard, for the record."""
    try:
        return getpass.getuser()
    except KeyError, OSError:  # A container's user may have no name.
        return f"user {os.getuid()}"


class Record(BaseModel):
    """Stored whole and atomically, with the version of its format."""

    FORMAT: ClassVar[int] = 1

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        """The content of an earlier format, as this one has it."""
        return content

    @classmethod
    def load(cls, path: Path) -> Self:
        """A file that is not there yet gives the defaults."""
        try:
            content = read_json(path) if path.exists() else {"format": cls.FORMAT}
            if content["format"] < cls.FORMAT:
                return cls.model_validate(cls.upgraded(content))
            if content["format"] == cls.FORMAT:
                return cls.model_validate(content)
        except ValueError, KeyError, TypeError:
            raise DamageError(f"{path} is missing or damaged. Restore it from a backup.") from None
        raise DataError(
            f"{path} has format {content['format']}, and this rarecast reads format "
            f"{cls.FORMAT}. Upgrade rarecast."
        )

    def save(self, path: Path) -> None:
        text = json_text({"format": self.FORMAT} | self.model_dump(mode="json"))
        for copy in self.copies(path):
            write_text(copy, text)

    @classmethod
    def copies(cls, path: Path) -> list[Path]:
        return [path]


class Derived(Record):
    """It can be worked out again, so a damaged one is as good as none."""

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return super().load(path)
        except DamageError:
            return cls()


class KeptTwice(Record):
    """The spare is written first, so it is never the older."""

    @classmethod
    def copies(cls, path: Path) -> list[Path]:
        return [path.with_name(f".{path.name}.spare"), path]

    @classmethod
    def load(cls, path: Path) -> Self:
        spare = cls.copies(path)[0]
        try:
            return super().load(spare if cls.is_lost(path) and spare.exists() else path)
        except DamageError:
            if not spare.exists():
                raise
            log.info("%s is damaged, so its spare copy is used", path.name)
            return super().load(spare)

    @classmethod
    def is_lost(cls, path: Path) -> bool:
        return not path.exists()
