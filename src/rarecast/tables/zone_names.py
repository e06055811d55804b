"""Time zones by name. Airflow checks one whenever it parses the DAGs, so this needs no pandas."""

from functools import cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from rarecast.errors import SettingsError, suggestion

zone_names = cache(available_timezones)


def find_zone(name: str, preface: str = "") -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise SettingsError(
            f"{preface}{name!r} is no time zone. {suggestion(name, sorted(zone_names()))}"
        ) from None
