"""The columns that champions cannot do without."""

from rarecast.registry.history import Card, History
from rarecast.workspace.paths import Table

# The share of the scores' variance that a missing column must take with it.
RELIED_ON = 0.1


def vital_inputs(card: Card) -> set[str]:
    """Where a model's reliance was never measured, any input may be vital."""
    if card.reliance is None:
        return set(card.definition.inputs)
    return {name for name, share in card.reliance.items() if share >= RELIED_ON}


def relied_on(source: Table) -> set[str]:
    """Of a table's files by its champion, or of a side table's by any champion that joins it."""
    needed = set()
    for table in source.workspace.tables():
        if (version := History.load(table.history).champion) is None:
            continue
        card = Card.of(table.model(version))
        definition, vital = card.definition, vital_inputs(card)
        if table == source:
            needed |= definition.sources(vital)
        for join, kinds in zip(definition.joins, definition.joined, strict=True):
            if join.join == source.name:
                needed |= {name for name in kinds if join.prefix + name in vital}
    return needed
