"""Chooses the augmentation, and records the verdict on each candidate."""

import logging
from dataclasses import asdict
from typing import Any

from rarecast.errors import DataError
from rarecast.files import digest, read_json, write_json
from rarecast.stages.learning import as_selection, labelled_rows, read_training, reported_choice
from rarecast.workspace.paths import Table
from rarecast.workspace.records import Derived
from rarecast.workspace.tools import in_experiment

log = logging.getLogger(__name__)

# While the rows and the events have each grown by less, the last race's choice is only rechecked.
LITTLE_CHANGE = 0.1


class LastRace(Derived):
    recipe: str = ""
    rows: int = 0
    events: int = 0
    selection: dict[str, Any] = {}

    def stands_for(self, now: LastRace) -> bool:
        growth = [now.rows / max(self.rows, 1) - 1, now.events / max(self.events, 1) - 1]
        return self.recipe == now.recipe and all(0 <= share < LITTLE_CHANGE for share in growth)


def augment(table: Table) -> None:
    training, settings = read_training(table, may_spill=True)
    last = LastRace.load(table.last_race)
    now = LastRace(
        recipe=digest(read_json(table.recipe)),
        rows=len(training),
        events=int(training[settings.label].sum()),
    )
    standing = as_selection(last.selection) if last.stands_for(now) else None
    try:
        selection = reported_choice(labelled_rows(training, settings), settings, standing)
    except DataError as error:
        # Rows that are too few or too dull are an outcome: tomorrow's file may mend that.
        write_json(table.augmentation, {"untrained": str(error)})
        return
    write_json(table.augmentation, asdict(selection))
    if standing and standing.method == selection.method:
        log.info("kept %s: little has changed since the candidates were raced", selection.method)
        return
    if not in_experiment():
        now.model_copy(update={"selection": asdict(selection)}).save(table.last_race)
    log.info("chose %s", selection.method)
