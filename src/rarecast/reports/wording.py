"""Sentences that the terminal and the pages share."""

from typing import Any

from rarecast.errors import counted


def describe_figure(figure: dict[str, Any]) -> str:
    low, high = figure["auprc_interval"]
    return (
        f"AUPRC {figure['auprc']:.3f} (95% interval {low:.3f} to {high:.3f}; chance is "
        f"{figure['chance_auprc']:.3f}) on {counted(figure['events'], 'held-out event')}"
    )


def describe_chance(evaluation: dict[str, Any], level: float | None = None) -> str:
    """Without a `level`, at the one that a first attempt needs."""
    p_value = evaluation["chance_p_value"]
    test = "p < 0.0001" if p_value < 0.0001 else f"p = {p_value:.2g}"
    figure = describe_figure(evaluation["overall"])
    if evaluation["beats_chance"] if level is None else p_value <= level:
        return f"It beats chance ({test}): {figure}."
    return (
        f"It is no better than chance ({test}; {level or 0.01:.2g} is needed): {figure}. More "
        "labelled events or more telling columns may change that."
    )


def describe_outcome(decision: dict[str, Any]) -> str:
    subject = f"version {decision['version']}" if decision["version"] else "no model"
    outcome = {
        "promoted": "promoted",
        "refused": "not promoted",
        "undecided": "undecided" if decision["version"] else "yet",
        "waiting": "waits for approval",
        "rolled back": "restored",
    }[decision["outcome"]]
    by = "" if decision["actor"] == "pipeline" else f" by {decision['actor']}"
    return f"{subject} {outcome}{by}"


def describe_baseline(model: dict[str, Any]) -> str:
    baseline = model["baseline"]
    low, high = baseline["gain_interval"]
    verdict = (
        "better than" if low > 0 else "worse than" if high < 0 else "not clearly different from"
    )
    return f"{verdict} a logistic model of the same columns, at {baseline['auprc']:.3f}"
