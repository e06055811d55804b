"""Commands about a table's files and the rows in them."""

import logging
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer, echo

from rarecast.cli import options
from rarecast.errors import DataError, counted
from rarecast.workspace.paths import Workspace

commands = Typer()
schema = Typer(help="Change the columns that a table has.", no_args_is_help=True)


@commands.command()
def check(name: options.TableName, file: options.File) -> None:
    """Say what a run would say of a file, and store nothing. Exits 1 on a quarantine."""
    source = Workspace.find().source(name)

    from rarecast.stages.vetting import check_file

    checked = check_file(source, file)
    if checked.refusal:
        raise DataError(f"{file.name} would be quarantined. {checked.refusal}")
    echo(f"{file.name} would be accepted: {checked.amount}.")
    for line in [*checked.notes, *(f"Alert: {oddity.message}" for oddity in checked.oddities)]:
        echo(line)


@commands.command()
def accept(
    name: options.TableName,
    file: Annotated[str, Argument(metavar="FILE", help="A file that `status` lists.")],
    reason: options.Reason = "",
) -> None:
    """Take a quarantined file as it is. The ledger records who did, and when."""
    table = Workspace.find().table(name)

    from rarecast.stages.vetting import accept_file

    logging.getLogger("rarecast").setLevel(logging.WARNING)
    accepted = accept_file(table, file, reason)
    echo(f"Accepted {accepted.file}: {accepted.amount}, of which {accepted.new_rows:,} are new.")
    echo("\n".join([*accepted.notes, "To learn from it or score it, run: dvc repro"]))


@schema.command("update")
def update_schema(
    name: options.AnyTable = None,
    date_order: Annotated[
        Literal["day-first", "month-first"] | None, Option(help="How to read 01/02/2024.")
    ] = None,
) -> None:
    """Add the columns that later files have brought to the table's file."""
    from rarecast.stages.dispatch import run_stage
    from rarecast.stages.widening import take_up_columns

    logging.getLogger("rarecast").setLevel(logging.WARNING)
    decided = []
    for table in Workspace.find().tables(name):
        run_stage("validate", table)
        for source in (*table.sides(), table):
            decided += take_up_columns(source, source != table, date_order)
    echo("\n".join([*decided, "Now run: dvc repro"]) if decided else "No file has a new column.")


@commands.command()
def features(
    name: options.TableName,
    out: Annotated[Path, Option("--out", "-o", metavar="OUT", help="A Parquet or .csv file.")],
    as_of: Annotated[
        str | None, Option(metavar="TIME", help="As it stood then, as in 2026-03-01T18:00.")
    ] = None,
) -> None:
    """Write the training table, as the files and settings make it."""
    table = Workspace.find().table(name)
    options.check_output(out)

    from rarecast.stages.exporting import export_training_table

    logging.getLogger("rarecast.stages.dispatch").setLevel(logging.WARNING)
    echo(f"Wrote {counted(export_training_table(table, out, as_of), 'row')}: {out}")


@commands.command()
def forget(
    name: options.TableName,
    entity: Annotated[str, Argument(metavar="ENTITY", help="Its id, as the files spell it.")],
) -> None:
    """Erase a patient, card or machine for good, and retrain without it."""
    table = Workspace.find().table(name)

    from rarecast.cli.inspecting import show_status
    from rarecast.stages import forgetting

    forgotten = forgetting.forget(table, entity)
    show_status([table])
    echo("\n" + "\n".join(forgotten.done))
    echo("They will be kept out of later files. These may still hold them:")
    echo("\n".join(f"  {place}" for place in forgotten.elsewhere))
