"""Commands that make a workspace, a table or a model."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer, echo

from rarecast.classifier.options import Augmentation
from rarecast.cli import options
from rarecast.cli.file_options import with_file_options
from rarecast.errors import counted, listing
from rarecast.models.design import Device, Preset
from rarecast.workspace.paths import Table, Workspace

if TYPE_CHECKING:
    from rarecast.stages.first_file import FirstFile
    from rarecast.validation.drafting import Wishes

commands = Typer()
demo = Typer(help="Feed the three simulated tables.", no_args_is_help=True)


@commands.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    with_demo: Annotated[bool, Option("--demo", help="Add three simulated tables.")] = False,
) -> None:
    """Make a workspace, with git and DVC set up."""
    from rarecast.workspace.scaffold import commit_workspace, create_workspace

    workspace = create_workspace(folder)
    if with_demo:
        from rarecast.demo.delivery import set_up

        set_up(workspace)
    commit_workspace(workspace)
    step = "dvc repro" if with_demo else "rarecast add TABLE FILE --label COL"
    echo(f"Made a workspace{' with three simulated tables' * with_demo}. In {folder}, run: {step}")


@commands.command()
@with_file_options()
def add(
    name: options.TableName,
    file: Annotated[Path, Argument(metavar="FILE", help="A file, or a folder of them.")],
    wishes: Wishes,
    delivery: Annotated[
        Literal["append", "overlap", "snapshot"], Option(help="What each later file holds.")
    ] = "append",
    label_delay: Annotated[
        str | None, Option(metavar="SPAN", help="How long a label takes to settle, as in 60d.")
    ] = None,
    unlabelled: Annotated[
        Literal["unknown", "negative"], Option(help="negative, if only events are reported.")
    ] = "unknown",
) -> None:
    """Add a table from its first file, and draft its settings."""
    from rarecast.stages.adding import add_table

    table = Table(Workspace.find(), name)
    settings = {"delivery": delivery, "label_delay": label_delay, "unlabelled": unlabelled}
    _describe(add_table(table, file, replace(wishes, settings=settings)))
    echo(f"Review {table.shown(table.settings)}, then run: dvc repro")


@commands.command()
@with_file_options("label", "positive", "id", "entity", "labels")
def add_side(
    name: options.TableName,
    file: options.File,
    by: Annotated[list[str], Option(metavar="COL", help="The column that tables join it by.")],
    wishes: Wishes,
) -> None:
    """Add a side table, which has no label, for other tables to join."""
    from rarecast.stages import adding

    side = Table(Workspace.find(), name)
    adding.add_side(side, file, wishes, by)
    echo(f"Review {side.shown(side.settings)}. To use it, list `- join: {name}` under features.")


@commands.command()
@with_file_options()
def fit(
    file: options.File,
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="For the model and report.")],
    wishes: Wishes,
    preset: Annotated[Preset, Option(help="What to trade time for.")] = "default",
    time_budget: Annotated[float | None, Option(help="Seconds that fitting may take.")] = None,
    augmentation: Annotated[Augmentation, Option(help="Synthetic events to add.")] = "auto",
    costs: Annotated[
        tuple[float, float] | None, Option(metavar="ALARM MISS", help="What each error costs.")
    ] = None,
    review_budget: Annotated[str | None, Option(help="Rows to flag, as 200/day or 2%.")] = None,
    min_recall: Annotated[float | None, Option(help="The share of events to flag.")] = None,
    subgroup: Annotated[list[str] | None, Option(metavar="COL", help="To report by.")] = None,
    device: Annotated[Device, Option(help="Where to train.")] = "auto",
    seed: Annotated[int, Option(help="The same seed gives the same model on the CPU.")] = 0,
) -> None:
    """Fit a model and write its report, with no workspace."""
    from rarecast.stages.first_file import read_first_file

    _describe(first := read_first_file(file, wishes))

    from rarecast.reports.wording import describe_chance
    from rarecast.stages.fitting import fit_file

    model = {"augmentation": augmentation, "device": device, "seed": seed}
    settings = {
        "model": model | {"preset": preset, "time_budget": time_budget},
        "costs": costs and dict(zip(("false_alarm", "miss"), costs, strict=True)),
        "review_budget": review_budget,
        "min_recall": min_recall,
        "subgroups": subgroup or None,
    }
    card = fit_file(first, file.name, out, settings)
    echo(describe_chance(card["evaluation"]))
    echo(f"Model: {out}\nReport: {out / 'index.html'}")


def _describe(first: FirstFile) -> None:
    settings, kinds = first.settings, defaultdict(list)
    for name, kind in settings.own.items():
        kinds[kind].append(name)
    events = counted(int(first.events.sum()), "event")
    unlabelled = f", and {blank:,} without a label" if (blank := first.events.isna().sum()) else ""
    echo(
        f"{counted(len(first.frame), 'row')}, with {events} "
        f"({settings.label} is {settings.positive!r}){unlabelled}."
    )
    for kind, names in kinds.items():
        echo(f"Learning from {counted(len(names), f'{kind} column')}: {listing(names)}.")
    for note in first.notes:
        echo(note)


@demo.command("setup")
def set_up_demo() -> None:
    """Write the simulated histories into this workspace."""
    from rarecast.demo.delivery import set_up
    from rarecast.workspace.scaffold import link_command

    workspace = Workspace.find()
    link_command(workspace)
    set_up(workspace)


@demo.command("next-day")
def deliver_next_day(
    drift: Annotated[bool, Option("--drift", help="Sensors shift and a new fraud begins.")] = False,
) -> None:
    """Drop another day's simulated files."""
    from rarecast.demo.delivery import next_day

    echo("\n".join(next_day(Workspace.find(), drift)))
    echo("Now run: dvc repro && rarecast status")
