"""Pulls a table's source and its side tables'. One that fails is an alert, and stops nothing."""

from rarecast.errors import safe_to_quote
from rarecast.files import file_digest
from rarecast.pulling.progress import Progress
from rarecast.store.alerts import changing_alerts
from rarecast.store.manifest import Checked
from rarecast.workspace.ledger import Ledger
from rarecast.workspace.locks import locked
from rarecast.workspace.origins import Origin, origin_of
from rarecast.workspace.paths import Table, data_files


def pull(table: Table) -> None:
    troubles = {}
    for source in (*table.sides(), table):
        try:
            if origin := origin_of(source):
                with locked(table.workspace, f"{source.name}.source"):
                    _pull(source, origin)
        except Exception as error:
            cause = safe_to_quote(error) or f"It raised {type(error).__name__}."
            troubles[source.name] = failure_message(source, cause)
    with changing_alerts(table) as monitoring:
        monitoring.keep(table.name, "source", troubles)


def failure_message(source: Table, cause: str) -> str:
    return (
        f"Nothing could be pulled for {source.name}. {cause} Once that is mended, the next run "
        "goes on where the last left off."
    )


def _pull(table: Table, origin: Origin) -> None:
    progress = Progress.load(table.pulled)
    if progress.pending:
        # Under this lock no file is between the inbox and data/.
        with locked(table.workspace, "workspace"):
            checked, arrivals = Checked.load(table.checked), Ledger.load(table.ledger).arrivals
            stored = {file.hash for file in checked.accepted}
            taken = {table.data / file.file for file in checked.accepted}
            others = [path for path in data_files(table.data) if path not in taken]
            waiting = set(map(file_digest, [*data_files(table.inbox), *others]))
            # `forget` may have rewritten it in quarantine.
            waiting |= {a.hash for a in arrivals if not waiting.isdisjoint(a.rewrites)}
            progress.settle(stored, waiting)
        progress.save(table.pulled)
    if origin.sql:
        from rarecast.pulling.queries import pull_query

        pull_query(table, origin, progress)
    else:
        from rarecast.pulling.objects import pull_objects

        pull_objects(table, origin, progress)
