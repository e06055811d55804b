"""The `rarecast` command. Each command imports what it needs, so that help is instant."""

import logging
import os
import sys

import typer

from rarecast.cli import files, inspecting, models, starting, studies, synthetic, upkeep, working
from rarecast.errors import RarecastError, explained
from rarecast.workspace.tools import TELEMETRY_OFF, collect_garbage_seldom

app = typer.Typer(
    help="Keep a rare-event model honest and current. Start with `rarecast init DIR --demo`.",
    no_args_is_help=True,
    add_completion=False,
    # The pretty form can print local variables, which hold users' rows.
    pretty_exceptions_enable=False,
)
for group in (starting, working, models, files, synthetic, inspecting, upkeep):
    app.add_typer(group.commands)
app.add_typer(files.schema, name="schema")
app.add_typer(studies.study, name="study")
app.add_typer(starting.demo, name="demo")


def main() -> None:
    os.environ.update(TELEMETRY_OFF)
    # On busy cores, OpenMP's idle threads would spin for as long as the work takes.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    collect_garbage_seldom()
    progress = logging.getLogger("rarecast")
    progress.addHandler(logging.StreamHandler())
    progress.setLevel(logging.INFO)
    progress.propagate = False
    try:
        app()
    except (RarecastError, OSError) as error:
        typer.echo(f"Error: {explained(error)}", err=True)
        sys.exit(1)
