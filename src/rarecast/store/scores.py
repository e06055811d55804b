"""Which files have been scored. Each one's scores lie beside this log, named by its hash."""

from typing import Any

from pydantic import BaseModel

from rarecast.workspace.records import Record


class ScoredFile(BaseModel):
    file: str
    hash: str
    id: list[str]  # the id columns' names
    ranked: str  # the list for people, under the table's reports
    rows: int
    flagged: int
    model_version: int
    threshold: float
    scored_at: str

    @staticmethod
    def id_keys(count: int) -> list[str]:
        """What the id columns are stored as, so that none can clash with a score's."""
        return ["id", *(f"id {place}" for place in range(2, count + 1))][:count]

    @property
    def headings(self) -> dict[str, str]:
        return dict(zip(self.id_keys(len(self.id)), self.id, strict=True))


class ScoreLog(Record):
    FORMAT = 2

    files: list[ScoredFile] = []

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        """Format 1 had at most one id column."""
        for file in content["files"]:
            file["id"] = [file["id"]] if file["id"] else []
        return content
