"""Commands that run stages and score files."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Option, Typer, echo

from rarecast.cli import options
from rarecast.errors import RarecastError, counted, listing
from rarecast.workspace.paths import Table, Workspace
from rarecast.workspace.tools import pass_up

commands = Typer()


@commands.command()
def run(name: options.AnyTable = None) -> None:
    """Empty inbox/ and run the stages, queueing behind any job that is running."""
    from rarecast.stages.running import run_stages, stage_names

    _for_each_table(name, lambda table: run_stages(table, stage_names(table.workspace)))


@commands.command()
def watch(name: options.AnyTable = None) -> None:
    """Empty inbox/, test for drift and score. It trains nothing, and waits for no training."""
    from rarecast.stages.running import watch_stages

    _for_each_table(name, watch_stages)


def _for_each_table(name: str | None, job: Callable[[Table], None]) -> None:
    from rarecast.cli.inspecting import show_status

    tables, failed = Workspace.find().tables(name), []
    for table in tables:
        try:
            job(table)
        except RarecastError as error:
            if len(tables) == 1:
                raise
            echo(f"Error in {table.name}: {error}", err=True)
            failed.append(table)
    show_status([table for table in tables if table not in failed])
    if failed:
        raise RarecastError(f"{listing(table.name for table in failed)} failed; see above.")


@commands.command()
def up(
    port: Annotated[int, Option(metavar="N", min=1, max=65535, help="Of the UI.")] = 8080,
) -> None:
    """Run Airflow for this workspace on 127.0.0.1, until Ctrl-C."""
    from rarecast.airflow.serving import serve

    serve(Workspace.find(), port, echo)


@commands.command()
def score(
    name: options.TableName,
    file: options.File,
    out: Annotated[Path, Option("--out", "-o", metavar="OUT.csv", help="Where to write.")],
    explain: Annotated[bool, Option("--explain", help="Give each flagged row's reasons.")] = False,
    keep: Annotated[list[str] | None, Option(metavar="COL", help="A column to copy.")] = None,
) -> None:
    """Score a file with the table's champion, keeping the order of its rows."""
    from rarecast.stages.file_scoring import score_file
    from rarecast.stages.mending import mend_champion

    table = Workspace.find().table(name)
    options.check_output(out)
    mend_champion(table)
    rows, flagged = score_file(table, file, out, explain=explain, keep=keep or ())
    echo(f"Scored {counted(rows, 'row')} and flagged {flagged:,}: {out}")


@commands.command(hidden=True)
def stage(stage_name: str, name: options.TableName) -> None:
    """Run one stage; dvc.yaml calls this."""
    from rarecast.stages.dispatch import run_stage
    from rarecast.workspace.orphans import end_with_callers

    end_with_callers()
    table = Table(Workspace.find(), name)
    for handler in logging.getLogger("rarecast").handlers:
        handler.setFormatter(logging.Formatter(f"  {table.name}: %(message)s"))
    try:
        run_stage(stage_name, table)
    except Exception as error:
        pass_up(error)
        raise
