"""What a winner must also do before it may serve."""

from rarecast.metrics.contest import FEWEST_EVENTS, Comparison
from rarecast.registry.history import Card
from rarecast.workspace.policy import Floors


def broken_floors(card: Card, floors: Floors, comparison: Comparison | None) -> list[str]:
    """A sentence for each. A subgroup's name is a cell value, and is left to the report."""
    evaluation, metrics = card.evaluation, card.metrics
    measured = [
        ("Its AUPRC", metrics["auprc"], floors.auprc),
        ("Its recall", metrics["recall"], floors.recall),
        ("Its precision", metrics["precision"], floors.precision),
    ]
    for column, groups in card.subgroups.items():
        recalls = [g["caught"] / g["events"] for g in groups if g["events"] >= FEWEST_EVENTS]
        what = f"Its recall in one group of {column!r}"
        # Where no group can be shown, the worst is still no better than all rows together.
        measured.append((what, min(recalls, default=metrics["recall"]), floors.subgroup_recall))
    broken = [
        f"{what} is {value:.3f}, under the floor of {floor:g}."
        for what, value, floor in measured
        if floor and value < floor
    ]

    # When the world changes within the held-out rows, no model of the earlier ones is calibrated.
    off_by, allowed = evaluation["surely_off_by"], floors.calibration
    if comparison:
        off_by, allowed = (
            comparison.challenger_off_by,
            max(allowed, 1.1 * comparison.champion_off_by),
        )
    if off_by > allowed and card.recipe["settings"]["model"]["preset"] != "paper":
        broken.append(
            f"Its risks are off by a factor of at least {off_by:.1f} on held-out rows, and "
            f"floors.calibration allows {floors.calibration:g}."
        )
    return broken
