"""The log of scores. Each entry's rows lie beside it, with the features that they were given."""

from typing import Any

from pydantic import BaseModel

from rarecast.workspace.records import KeptTwice

# Users' columns are stored under these, so that none can clash with a score's own.
FEATURE, KEPT = "feature ", "kept "
# Where the version had learned from the row: the fold that had not, and so gave the score.
FOLD = "fold"


class ScoredFile(BaseModel):
    """One version's scores for rows of one file."""

    file: str
    hash: str
    id: list[str]  # the id columns' names
    stored: str
    ranked: str  # the list for people, under the table's reports
    rows: int
    flagged: int
    model_version: int
    threshold: float
    scored_at: str
    rescored_by: str | None = None
    damaged: bool = False

    @staticmethod
    def id_keys(count: int) -> list[str]:
        return ["id", *(f"id {place}" for place in range(2, count + 1))][:count]


class ScoreLog(KeptTwice):
    FORMAT = 2

    files: list[ScoredFile] = []
    passed: list[str] = []  # hashes of the files that need no more scores
    listed_from: str = ""  # `rarecast gc` has removed the ranked lists of earlier scores

    @property
    def readable(self) -> list[ScoredFile]:
        return [entry for entry in self.files if not entry.damaged]

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        """Format 1 had at most one id column, and one entry for each file."""
        for file in content["files"]:
            file["id"] = [file["id"]] if file["id"] else []
            file["stored"] = f"{file['hash']}.parquet"
        return content | {"passed": [file["hash"] for file in content["files"]]}
