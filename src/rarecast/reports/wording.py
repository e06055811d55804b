"""Sentences that the terminal and the pages share."""

from typing import Any

from rarecast.errors import counted


def describe_figure(figure: dict[str, Any]) -> str:
    low, high = figure["auprc_interval"]
    return (
        f"AUPRC {figure['auprc']:.3f} (95% interval {low:.3f} to {high:.3f}; chance is "
        f"{figure['chance_auprc']:.3f}) on {counted(figure['events'], 'held-out event')}"
    )


def describe_chance(evaluation: dict[str, Any]) -> str:
    p_value = evaluation["chance_p_value"]
    test = "p < 0.005" if p_value < 0.005 else f"p = {p_value:.3f}"
    figure = describe_figure(evaluation["overall"])
    if evaluation["beats_chance"]:
        return f"It beats chance ({test}): {figure}."
    return (
        f"It is no better than chance ({test}; 0.01 is needed): {figure}. More labelled events "
        "or more telling columns may change that."
    )
