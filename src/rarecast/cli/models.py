"""Commands about a table's models and their scores."""

import json
from typing import Annotated, Any

from typer import Argument, Typer, echo

from rarecast.cli import options
from rarecast.errors import counted
from rarecast.reports.wording import describe_outcome
from rarecast.workspace.paths import Workspace

commands = Typer()
_FEATURES_SHOWN = 40


@commands.command()
def models(name: options.TableName, as_json: options.Json = False) -> None:
    """Every decision on a table's models, oldest first."""
    from rarecast.registry.history import History

    history = History.load(Workspace.find().table(name).history)
    shown = [d.shown() | {"champion": d is history.crowning} for d in history.decisions]
    if as_json:
        echo(json.dumps(shown, indent=2))
        return
    for decision in shown:
        serving = " (the champion)" * decision["champion"]
        echo(
            f"{decision['decided_at']}  {describe_outcome(decision)}{serving}. {decision['reason']}"
        )
    if not shown:
        echo("No model has been trained yet. Run: dvc repro")


@commands.command()
def promote(
    name: options.TableName,
    version: Annotated[int, Argument(metavar="VERSION", help="From `rarecast models`.")],
    reason: options.Reason = "",
) -> None:
    """Make a version the champion: one that waits for approval, or any other."""
    from rarecast.stages.overruling import promote_by_hand

    decision = promote_by_hand(Workspace.find().table(name), version, reason)
    echo(f"Version {version} is the champion of {name}. {decision.reason}")


@commands.command()
def reject(
    name: options.TableName,
    version: Annotated[int, Argument(metavar="VERSION", help="The one that waits.")],
    reason: options.Reason = "",
) -> None:
    """Turn down a version that waits for approval."""
    from rarecast.stages.overruling import answer

    answer(Workspace.find().table(name), version, approves=False, note=reason)
    echo(f"Version {version} of {name} is rejected.")


@commands.command()
def rollback(name: options.TableName, reason: options.Reason = "") -> None:
    """Go back to the previous champion. The next run does not undo it."""
    from rarecast.stages.overruling import roll_back

    decision = roll_back(Workspace.find().table(name), reason)
    echo(f"Version {decision.version} is the champion of {name} again. {decision.reason}")
    echo(f"To score the waiting rows with it, run: rarecast rescore {name}")


@commands.command()
def rescore(
    name: options.TableName,
    file: Annotated[str | None, Argument(metavar="[FILE]", help="A stored file's name.")] = None,
) -> None:
    """Append the champion's scores for a file's rows, or for all that have no trusted label."""
    table = Workspace.find().table(name)

    from rarecast.stages import batch_scoring
    from rarecast.stages.dispatch import upgrade_store

    upgrade_store(table)
    echo(f"Scored {counted(batch_scoring.rescore(table, file), 'row')} again.")


@commands.command()
def why(
    name: options.TableName,
    row: Annotated[list[str], Argument(metavar="ID", help="Its id or, with none, FILE:ROW.")],
    as_json: options.Json = False,
) -> None:
    """A row's scores, each with its model, its features as they were, and the reasons."""
    table = Workspace.find().table(name)

    from rarecast.stages.dispatch import upgrade_store
    from rarecast.stages.tracing import trace

    upgrade_store(table)
    scores = trace(table, row)
    echo(json.dumps(scores, indent=2) if as_json else "\n\n".join(map(_described, scores)))


def _described(score: dict[str, Any]) -> str:
    model, features = score["model"], score["features"]
    verdict = "flagged" if score["flag"] else "not flagged"
    again = f", at the request of {score['rescored_by']}" if score["rescored_by"] else ""
    when = (
        f"Scored {score['scored_at']}{again}"
        if score["scored_at"]
        else "Never scored live; as the champion sees it, without having learned it"
    )
    origin = f", data {model['data_hash']}, code {model['code']}" if "code" in model else ", erased"
    decision = model["decision"]
    fold = ", by its fold that left this row out" * score["held_out"]
    lines = [
        when,
        f"  score     {score['probability']:.4g}, {verdict} at threshold {score['threshold']:.4g}",
        f"  row       {score['row']} of {score['file']}",
        f"  model     version {model['version']}{fold}{origin}",
        f"  serving   since {decision['decided_at']}, by {decision['actor']}. {decision['reason']}",
    ]
    why_none = (
        "no column raises its risk above a typical row's"
        if "code" in model
        else "they were not stored, and the model is erased"
    )
    reasons = score["reasons"] or [f"none: {why_none}"]
    values = [f"{name} = {'missing' if v is None else v}" for name, v in features.items()]
    if (rest := len(values) - _FEATURES_SHOWN) > 0:
        values[_FEATURES_SHOWN:] = [f"and {rest:,} more, which --json lists"]
    for heading, entries in (("reasons", reasons), ("features", values)):
        lines += [f"  {'' if place else heading:<10}{entry}" for place, entry in enumerate(entries)]
    return "\n".join(lines)
