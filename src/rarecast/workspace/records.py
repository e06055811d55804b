"""The JSON files in which a workspace keeps its state."""

from datetime import UTC, datetime
from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel

from rarecast.errors import DataError
from rarecast.files import read_json, write_json


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Record(BaseModel):
    """Stored whole and atomically, with the version of its format."""

    FORMAT: ClassVar[int] = 1

    @classmethod
    def load(cls, path: Path) -> Self:
        """A file that is not there yet gives the defaults."""
        try:
            content = read_json(path) if path.exists() else {"format": cls.FORMAT}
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
