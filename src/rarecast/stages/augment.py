"""Chooses the augmentation, and records the verdict on each candidate."""

import logging
from dataclasses import asdict
from typing import Any

from pyarrow import parquet

from rarecast.errors import DataError
from rarecast.files import digest, read_json, write_json
from rarecast.workspace.paths import Table
from rarecast.workspace.records import Derived
from rarecast.workspace.tools import in_experiment

log = logging.getLogger(__name__)

# While the rows and the events have each grown by less, the last race's choice is only rechecked.
LITTLE_CHANGE = 0.1
_KEPT = "kept %s: little has changed since the candidates were raced"
_STILL_NONE = "No candidate did clearly better in a recent race, and few rows have come since."


class LastRace(Derived):
    recipe: str = ""
    rows: int = 0
    events: int = 0
    selection: dict[str, Any] = {}

    def stands_for(self, now: LastRace) -> bool:
        growth = [now.rows / max(self.rows, 1) - 1, now.events / max(self.events, 1) - 1]
        return self.recipe == now.recipe and all(0 <= share < LITTLE_CHANGE for share in growth)


def augment(table: Table) -> None:
    recipe, last = read_json(table.recipe), LastRace.load(table.last_race)
    with parquet.ParquetFile(table.training) as training:
        labels = training.read([recipe["settings"]["label"]]).column(0).to_numpy()
    now = LastRace(recipe=digest(recipe), rows=len(labels), events=int(labels.sum()))
    standing = last.selection if last.stands_for(now) else {}
    if standing.get("method") != "none":
        _choose(table, now, standing)
        return
    # With nothing added, there is no gain to recheck.
    if len(standing["verdicts"]) > 1:
        standing["verdicts"][0]["reason"] = _STILL_NONE
    write_json(table.augmentation, standing)
    log.info(_KEPT, "none")


def _choose(table: Table, now: LastRace, stored: dict[str, Any]) -> None:
    # Most nights keep "none", and need not wait for torch to load.
    from rarecast.stages.learning import as_selection, labelled_rows, read_training, reported_choice

    training, settings = read_training(table, may_spill=True)
    standing = as_selection(stored) if stored else None
    try:
        selection = reported_choice(labelled_rows(training, settings), settings, standing)
    except DataError as error:
        # Rows that are too few or too dull are an outcome: tomorrow's file may mend that.
        write_json(table.augmentation, {"untrained": str(error)})
        return
    write_json(table.augmentation, asdict(selection))
    if standing and standing.method == selection.method:
        log.info(_KEPT, selection.method)
        return
    if not in_experiment():
        now.model_copy(update={"selection": asdict(selection)}).save(table.last_race)
    log.info("chose %s", selection.method)
