"""Commands that keep a workspace sound."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer, echo

from rarecast.cli import options
from rarecast.errors import SettingsError, counted
from rarecast.workspace.paths import Workspace

commands = Typer()


@commands.command()
def doctor(
    repair: Annotated[bool, Option("--repair", help="Mend what has a sound copy.")] = False,
) -> None:
    """Check the install, the GPU, the store and the registry. Exits 1 on a fault."""
    from rarecast.stages.doctor import examine

    try:
        workspace = Workspace.find()
    except SettingsError:
        workspace = None
    is_well = True
    for finding in examine(workspace, repair):
        echo(f"{'ok' if finding.is_well else 'FAULT':<7}{finding.subject}: {finding.text}")
        is_well &= finding.is_well
    raise Exit(int(not is_well))


@commands.command()
def gc(
    name: options.AnyTable = None,
    keep: Annotated[int, Option(metavar="N", min=1, help="Challengers that never served.")] = 5,
    days: Annotated[float, Option(metavar="N", min=0, help="Of reports and logs.")] = 90,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    caches_only: Annotated[
        bool, Option("--caches-only", help="Leave challengers and reports.")
    ] = False,
) -> None:
    """Remove old challengers, reports and caches. A version that has served always stays."""
    from rarecast.stages.collecting import Sweep, sweep_caches, sweep_table

    workspace, sweep = Workspace.find(), Sweep(dry_run)
    tables = workspace.tables(name)
    sweep_caches(workspace, sweep, days)
    for table in () if caches_only else tables:
        sweep_table(table, sweep, keep, days)
    for kind, sizes in sweep.sizes.items():
        verb = "Would remove" if dry_run else "Removed"
        echo(f"{verb} {counted(len(sizes), kind)}: {sum(sizes) / 2**20:,.1f} MiB.")
    if not sweep.sizes:
        echo("There is nothing to remove.")


@commands.command()
def backup(
    out: Annotated[Path, Argument(metavar="OUT.tar", help="Or .tar.gz, which is slower.")],
) -> None:
    """Write all that cannot be made again into one archive."""
    from rarecast.stages.backing_up import back_up

    options.check_output(out)
    back_up(Workspace.find(), out)
    echo(f"Wrote {out}. To restore, unpack it in an empty folder and run `rarecast run` there.")


@commands.command()
def pull(name: options.TableName) -> None:
    """Pull new rows from the table's source into inbox/, as `run` and `watch` do first."""
    from rarecast.stages import pull as pulling

    pulling.pull(Workspace.find().table(name))


@commands.command(hidden=True)
def cluster_init() -> None:
    """Make the cluster's databases, bucket and logins; docker/compose.yaml calls this."""
    from rarecast.airflow.cluster import prepare_cluster

    prepare_cluster(Workspace.find())
