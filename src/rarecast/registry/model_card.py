"""A version's card, as Markdown for MLflow's page."""

import re

from rarecast.registry.history import Card


def model_card(table: str, card: Card, revision: dict[str, str]) -> str:
    settings, evaluation = card.recipe["settings"], card.evaluation
    figure = evaluation["overall"]
    low, high = figure["auprc_interval"]
    flagged = evaluation["caught"] + evaluation["false_alarms"]
    facts = {
        "Event": f"{_text(settings['label'])} is {_text(settings['positive'])}",
        "Learned from": f"{card.rows:,} rows with {card.events:,} events",
        "Tested on": f"{figure['rows']:,} rows with {figure['events']:,} events",
        "Test": evaluation["method"],
        "AUPRC": f"{figure['auprc']:.3f} (95% interval {low:.3f} to {high:.3f})",
        "Chance": f"{figure['chance_auprc']:.3f}",
        "Logistic baseline": card.baseline and f"{card.baseline['auprc']:.3f}",
        "Threshold": f"{card.threshold:.4g}, for {card.flagging}",
        "At that threshold": f"{flagged:,} flagged, of which {evaluation['caught']:,} were events",
        "Main columns": ", ".join(map(_text, list(card.importance)[:8])),
        "Augmentation": card.augmentation,
        "Data": card.training_hash,
        **{name.replace("_", " ").capitalize(): value for name, value in revision.items()},
        "Libraries": ", ".join(f"{name} {v}" for name, v in card.recipe["libraries"].items()),
    }
    lines = [f"- **{name}:** {value}" for name, value in facts.items() if value]
    limits = (
        "It ranks rows like those it learned from, and shows no causes. Its files hold training "
        "rows, so guard it as you do the table."
    )
    return "\n".join([f"### A model of {table}", "", *lines, "", limits, ""])


def _text(name: str) -> str:
    """Markdown would make a link or an image of a column's name."""
    return re.sub(r"([^\w\s])", r"\\\1", name)
