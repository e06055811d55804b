"""Commands that write synthetic events."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer, echo

from rarecast.classifier.options import Method
from rarecast.cli import options
from rarecast.cli.file_options import with_file_options
from rarecast.errors import SettingsError, counted
from rarecast.workspace.paths import Workspace

if TYPE_CHECKING:
    from rarecast.validation.drafting import Wishes

commands = Typer()


@commands.command()
@with_file_options("time")
def synthesize(
    file: options.File,
    wishes: Wishes,
    out: Annotated[Path, Option("--out", "-o", metavar="OUT", help="A CSV or Parquet file.")],
    n_rows: Annotated[int, Option("--rows", "-n", metavar="N", min=1, help="How many.")] = 500,
    method: Annotated[Method, Option(help="auto takes the best that passes the gate.")] = "auto",
    rule: Annotated[
        list[str] | None, Option(metavar="'A >= B'", help="A comparison that every row keeps.")
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="One seed gives one set of rows.")] = 0,
) -> None:
    """Make new events like a file's own, with no workspace."""
    from rarecast.stages.first_file import read_first_file
    from rarecast.validation.roles import NO_TIME

    options.check_output(out)
    if out.resolve() == file.resolve():
        raise SettingsError("The rows would overwrite the file itself. Give -o another name.")
    first = read_first_file(file, replace(wishes, time=NO_TIME))
    for note in first.notes:
        echo(note)

    from rarecast.augment.gate import MOST_AUC
    from rarecast.stages.synthesizing import synthesize_file

    used, fidelity = synthesize_file(first, n_rows, method, rule or [], seed, out)
    echo(f"Wrote {counted(n_rows, 'synthetic event')} from {used}: {out}")
    if fidelity and fidelity.passed:
        echo(
            f"They pass the fidelity gate (two-sample AUC {fidelity.two_sample_auc:.2f}; 0.5 is "
            "ideal). That is no claim of anonymity."
        )
        if fidelity.two_sample_auc > MOST_AUC:
            echo(
                f"With so few real or synthetic events, an AUC above {MOST_AUC:.2f} may be chance, "
                "so this pass says little."
            )
    elif fidelity:
        echo(f"They fail the fidelity gate: {'; '.join(fidelity.reasons)}.")


@commands.command()
def spot_check(
    name: options.TableName,
    out: Annotated[Path, Option("--out", "-o", metavar="OUT.csv", help="Where to write.")],
    method: Annotated[Method | None, Option(help="By default, the one in use.")] = None,
) -> None:
    """Write a sheet of a table's synthetic events, for an expert to judge."""
    table = Workspace.find().table(name)
    options.check_output(out)

    from rarecast.stages.synthesizing import write_spot_check

    echo(f"Wrote synthetic events from {write_spot_check(table, method, out)}: {out}")
