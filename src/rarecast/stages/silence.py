"""Feeds that have stopped. Idle stages ask this, so it imports nothing heavy."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from rarecast.store.manifest import Checked, CheckedFile, checked_files
from rarecast.workspace.paths import Table
from rarecast.workspace.records import spoken
from rarecast.workspace.routine import OFF, duration

_ROWS, _LABELS = "rows", "late labels"
_FEWEST_DELIVERIES = 5
# Until a feed has been through a weekend, nothing says whether it pauses for one.
_SHORTEST_RECORD = timedelta(days=7)
_REMEMBERED = timedelta(days=100)
_SHORTEST_SILENCE = timedelta(hours=3)


def silent_feeds(table: Table) -> dict[str, str]:
    """A sentence for each: the table's rows, its late labels, or a side table."""
    setting = Checked.load(table.checked).settings.get("silence", "auto")
    if setting == OFF:
        return {}
    deliveries: dict[str, set[str]] = defaultdict(set)
    for file in checked_files(table):
        if file.refusal is None:
            deliveries[_feed(file)].add(file.admission.at)
    silent = {}
    for feed, moments in deliveries.items():
        times = sorted(map(datetime.fromisoformat, moments))
        is_set = feed == _ROWS and setting != "auto"
        allowed = duration(setting) if is_set else allowed_silence(times)
        if allowed and datetime.now(UTC) - times[-1] > allowed:
            silent[feed] = (
                f"No new file of {feed} has been accepted since {spoken(max(moments))}, and one "
                f"was due within {_spoken_length(allowed)}. Check the job that delivers them; if "
                "the pause is planned, acknowledge this."
            )
    return silent


def allowed_silence(times: list[datetime]) -> timedelta | None:
    """Half as long again as the feed's longest ordinary pause, such as a weekend."""
    if len(times) < _FEWEST_DELIVERIES or times[-1] - times[0] < _SHORTEST_RECORD:
        return None
    recent = sum(times[-1] - time <= _REMEMBERED for time in times)
    times = times[-max(recent, _FEWEST_DELIVERIES) :]
    pauses = sorted(later - earlier for earlier, later in pairwise(times))
    # With two weekends on record, a pause that came only once was an outage.
    longest = pauses[-2 if times[-1] - times[0] > timedelta(days=15) else -1]
    return max(1.5 * longest, _SHORTEST_SILENCE)


def _feed(file: CheckedFile) -> str:
    return f"the side table {file.side}" if file.side else _LABELS if file.labels_only else _ROWS


def _spoken_length(length: timedelta) -> str:
    hours = length / timedelta(hours=1)
    return f"{hours / 24:.3g} days" if hours > 48 else f"{hours:.3g} hours"
