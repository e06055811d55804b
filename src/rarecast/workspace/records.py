"""The JSON files in which a workspace keeps its state."""

import getpass
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel

from rarecast.errors import DataError
from rarecast.files import read_json, write_json


def now(timespec: str = "seconds") -> str:
    return datetime.now(UTC).isoformat(timespec=timespec)


def spoken(moment: str) -> str:
    return f"{moment[:10]} {moment[11:16]} UTC"


def actor() -> str:
    """Who is at the keyboard, for the record."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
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
        except (ValueError, KeyError, TypeError):
            raise DataError(f"{path} is missing or damaged. Restore it from a backup.") from None
        raise DataError(
            f"{path} has format {content['format']}, and this rarecast reads format "
            f"{cls.FORMAT}. Upgrade rarecast."
        )

    def save(self, path: Path) -> None:
        write_json(path, {"format": self.FORMAT} | self.model_dump(mode="json"))
