"""Scoring with a table's champion. It needs no registry and waits for no lock."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from rarecast.errors import DataError, RarecastError, SettingsError, counted, listing
from rarecast.registry.history import MODEL, Card, History
from rarecast.reports.spreadsheet import write_csv
from rarecast.tables.codec import require_columns
from rarecast.tables.reading import naming, read_placed_cells
from rarecast.tables.schema import MOST_UNREADABLE
from rarecast.workspace.paths import Table
from rarecast.workspace.settings import TableSettings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Champion:
    """It keeps the columns that it was trained with, whatever the table's file says now."""

    version: int
    folder: Path
    settings: TableSettings

    @classmethod
    def of(cls, table: Table) -> Self:
        history = History.load(table.history)
        if history.champion is None:
            why = (
                history.decisions[-1].reason
                if history.decisions
                else "Run `dvc repro` to train one."
            )
            raise RarecastError(f"{table.name} has no champion. {why}")
        folder = table.model(history.champion)
        settings = TableSettings.model_validate(Card.of(folder).recipe["settings"])
        return cls(history.champion, folder, settings)

    def load(self) -> Any:
        # Loaded late, so that a mistake in the file is reported without waiting for torch.
        from rarecast.classifier.estimator import RareEventClassifier

        return RareEventClassifier.load(self.folder / MODEL)

    def scores(self, model: Any, frame: pd.DataFrame) -> pd.DataFrame:
        if unseen := model.model_.encoder.unseen_levels(frame):
            counts = listing(f"{name}: {count:,}" for name, count in unseen.items())
            log.info("Rows with a category new to the champion, scored as unknown: %s", counts)
        risk = model.predict_proba(frame)[:, 1]
        flag = (risk >= model.threshold_).astype(int)
        return pd.DataFrame({"probability": risk, "flag": flag, "model_version": self.version})


def score_file(table: Table, source: Path, target: Path) -> pd.DataFrame:
    """Write a score for each row of `source`, in its order. Nothing is stored."""
    if target.resolve() == source.resolve():
        raise SettingsError("The scores would overwrite the file itself. Give -o another name.")
    champion, current = Champion.of(table), TableSettings.load(table.settings)
    features = champion.settings.features
    reading = champion.settings.reading.respelt(current.reading, features)
    if current.id:
        reading.kinds.setdefault(current.id, "category")
    with naming(source):
        placed = read_placed_cells(source)
        cells = placed.reset_index(drop=True)
        if cells.empty:
            raise DataError("It has a header and no rows. Export it again.")
        typed = reading.impose(cells)
        require_columns(typed.frame, list(features))
        for name, rows in typed.unreadable.items():
            if len(rows) > MOST_UNREADABLE * len(cells):
                raise DataError(
                    f"{typed.describe_unreadable(name)} Correct them, or list their marker under "
                    f"missing in {table.shown(table.settings)}."
                )
            log.info("%s They count as missing.", typed.describe_unreadable(name))

    if empty := placed.index[-1] + 1 - len(placed):
        log.info("No score for %s with every cell empty.", counted(empty, "row"))
    if current.id in typed.frame:
        key = typed.frame[current.id]
    else:
        key = pd.Series(placed.index + 1, name="row")
    scores = pd.concat([key, champion.scores(champion.load(), typed.frame)], axis=1)
    write_csv(target, scores)
    return scores
