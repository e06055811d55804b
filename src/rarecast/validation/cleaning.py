"""Cells that cannot be what they say become missing, with their row numbers."""

from dataclasses import dataclass

import numpy as np

from rarecast.errors import listing
from rarecast.tables.keys import MICROSECONDS_A_DAY, moment, moments
from rarecast.tables.schema import MOST_UNREADABLE, Typed
from rarecast.tables.spilling import Frame

_YEAR = 365.25 * MICROSECONDS_A_DAY
_END_OF_TIME = moment("9000-01-01")  # databases write 9999-12-31 for "never"
# An event lies in the past, but a loan may mature in decades.
_YEARS_AHEAD_FOR_TIME, _YEARS_AHEAD = 1, 50
_FEW_CELLS = 3
_COLUMNS_DESCRIBED = 3


@dataclass(frozen=True)
class Cleaned:
    frame: Frame
    unreadable: dict[str, str]  # for a column, a sentence
    impossible: dict[str, str]


def most_bad_cells(rows: int) -> float:
    """More than this in a column, and the column is of another type."""
    return min(max(_FEW_CELLS, MOST_UNREADABLE * rows), rows / 2)


def clean(typed: Typed, time: str | None, arrived: float) -> Cleaned:
    frame, impossible = typed.frame.copy(deep=False), {}
    for name, values in typed.frame.items():
        if values.dtype.kind == "f":
            bad, what = np.isinf(values.to_numpy()), "infinite"
        elif values.dtype.kind == "M":
            years = _YEARS_AHEAD_FOR_TIME if name == time else _YEARS_AHEAD
            bad, what = _far_future(moments(values), arrived, years), "in the far future"
        else:
            continue
        if bad.any():
            frame[name] = values.mask(bad)
            impossible[name] = (
                f"Column {name!r} is {what} in {bad.sum():,} of its {len(frame):,} cells (rows "
                f"{listing(np.flatnonzero(bad) + 1)})."
            )
    return Cleaned(frame, {n: typed.describe_unreadable(n) for n in typed.unreadable}, impossible)


def describe(sentences: dict[str, str], names: list[str]) -> str:
    said = [sentences[name] for name in names[:_COLUMNS_DESCRIBED]]
    if rest := names[_COLUMNS_DESCRIBED:]:
        said.append(f"So it is with {listing(rest)}.")
    return " ".join(said)


def latest_time(time: np.ndarray, arrived: float | None) -> float | None:
    """How far a file's rows reach. A few that claim to follow its arrival are not believed."""
    time = time[~np.isnan(time)]
    if arrived is not None:
        credible = time[time <= arrived + MICROSECONDS_A_DAY]
        time = credible if len(credible) > len(time) / 2 else time
    return float(time.max()) if time.size else None


def other_clock(zoned: bool | None, earlier: list[bool | None]) -> str | None:
    """Whether a file's times have offsets, and whether those before it had; None if it has none."""
    last = next((was for was in reversed(earlier) if was is not None), None)
    if zoned is None or last in (None, zoned):
        return None
    return (
        f"Its times have {'an' if zoned else 'no'} offset, unlike the stored ones. Set timezone in "
        "the table's file, to say where times without one are."
    )


def _far_future(dates: np.ndarray, arrived: float, years: int) -> np.ndarray:
    real = dates[dates < _END_OF_TIME]
    # De-identified records are often shifted by a century, all together.
    early, middle = np.quantile(real, [0.1, 0.5]) if real.size else (arrived, arrived)
    reach = middle + 2 * (middle - early) if middle > arrived else arrived
    return dates >= min(reach + years * _YEAR, _END_OF_TIME)
