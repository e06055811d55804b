"""`rarecast status --check`. A dead scheduler raises no alert, so this looks at the clock."""

from datetime import UTC, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from rarecast.errors import RarecastError
from rarecast.stages.silence import silent_feeds
from rarecast.store.alerts import Monitoring
from rarecast.workspace.paths import Table
from rarecast.workspace.records import Derived, now, spoken
from rarecast.workspace.routine import NIGHTLY, OFF, Routine, duration

Job = Literal["nightly", "watch"]
_WATCH_GRACE = timedelta(minutes=90)


class Pulse(Derived):
    """When a job last finished."""

    at: str | None = None
    schedule: str | None = None  # the one that Airflow last ran it on


def record_run(table: Table, job: Job, schedule: str | None = None) -> None:
    path = table.pulse(job)
    Pulse(at=now(), schedule=schedule or Pulse.load(path).schedule).save(path)


def troubles(table: Table) -> list[str]:
    """What needs a person. A table with no champion may be right to have none."""
    try:
        monitoring = Monitoring.load(table.monitoring)
        raised = {alert.subject for alert in monitoring.unresolved("silence")}
        return [
            *overdue(table),
            *(text for feed, text in silent_feeds(table).items() if feed not in raised),
            *(f"Alert {a.id} ({a.kind}) is open." for a in monitoring.alerts if a.state == "open"),
        ]
    except RarecastError as error:
        return [str(error)]


def overdue(table: Table) -> list[str]:
    from croniter import croniter

    routine = Routine.read(table.settings)
    nightly, watch = Pulse.load(table.pulse("nightly")), Pulse.load(table.pulse("watch"))
    if nightly.at is None:
        return ["It has no finished run on record. Run `rarecast run`, or start `rarecast up`."]
    jobs = [("nightly", nightly, routine.schedule or nightly.schedule or NIGHTLY)]
    # Nothing is expected of a watch that no scheduler has ever run.
    if watch.schedule:
        jobs.append(("watch", watch, routine.watch))
    found, zone = [], ZoneInfo(routine.schedule_timezone or "UTC")
    for job, pulse, cron in jobs:
        if cron == OFF or pulse.at is None:
            continue
        due = croniter(cron, datetime.fromisoformat(pulse.at).astimezone(zone)).get_next(datetime)
        grace = _WATCH_GRACE if job == "watch" else duration(routine.time_limit)
        if datetime.now(UTC) > due + grace:
            found.append(
                f"Its {job} run is overdue: the last finished at {spoken(pulse.at)}, and the next "
                f"was due at {spoken(due.astimezone(UTC).isoformat())}. Check the scheduler."
            )
    return found
