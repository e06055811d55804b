"""Reads each new file once, side tables first, and accepts or quarantines it."""

from rarecast.stages.intake import take_in
from rarecast.stages.sides import require_one_clock, side_settings
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table
from rarecast.workspace.settings import Definition, TableSettings


def validate(table: Table) -> None:
    settings = TableSettings.load(table.settings)
    sides = {}
    for side in table.sides():
        with locked(table.workspace, f"{side.name}.store"):
            sides[side.name] = side_settings(side, settings)
            take_in(side, sides[side.name], [])
    take_in(table, Definition.of(settings, sides, f"pipelines/{table.name}.yaml: "), list(sides))
    require_one_clock(table, settings, sides)
