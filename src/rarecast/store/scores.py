"""Which files have been scored. Each one's scores lie beside this log, named by its hash."""

from pydantic import BaseModel

from rarecast.workspace.records import Record


class ScoredFile(BaseModel):
    file: str
    hash: str
    id: str | None  # the id column's name
    ranked: str  # the list for people, under the table's reports
    rows: int
    flagged: int
    model_version: int
    threshold: float
    scored_at: str


class ScoreLog(Record):
    files: list[ScoredFile] = []
