"""What a first file's columns seem to be: the entity, the time, ids, clocks and free text."""

import re

import numpy as np
import pandas as pd

from rarecast.errors import QuestionError, listing
from rarecast.tables.keys import known_entities
from rarecast.tables.spilling import Frame

NO_TIME = "none"
_MANY_VALUES = 30
_ID_NAME = re.compile(r"(^|[\W_])(id|uid|udi|uuid|guid|mrn|nbr)$|^unnamed", re.I)
_CAMEL_ID = re.compile(r"[a-z]I[dD]$")
# Such a name is an id's only if no two rows share a value, or if those that do are one person's.
_MAYBE_ID_NAME = re.compile(
    r"(^|[\W_])(no|nr|num|number|key|ref|reference|serial|index)\.?$|#$"
    r"|(transaction|payment|order|invoice|claim|loan|lot|record|row|case|encounter|admission)"
    r"(id|no|number|key)$",
    re.I,
)
_ENTITY_NAME = re.compile(
    r"(patient|subject|person|customer|client|member|user|card|account|machine)"
    r"[\W_]?(id|no|nbr|number)?",
    re.I,
)
_CLOCK_NAME = re.compile(r"time|date|(^|[\W_])(day|step|ts|epoch)$", re.I)
_NOT_EVENT_DATE = re.compile(r"birth|born|expir|matur|valid|(^|[\W_])(dob|due)($|[\W_])", re.I)
_WITH_UNIT = r"[-+]?[$€£¥] ?-?[\d.,]+|[-+]?[\d.,]+ ?[%$€£¥]"
_PLACEHOLDER = re.compile(r"-?0+|-1|-?9{3,}|[xX*#_]+")


def has_entity_name(name: str) -> bool:
    return bool(_ENTITY_NAME.fullmatch(name))


def _has_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(name) or _CAMEL_ID.search(name) or has_entity_name(name))


def _is_whole(values: pd.Series) -> bool:
    return values.dtype.kind != "M" and (values.dtype.kind != "f" or not (values % 1 > 0).any())


def likely_entity(frame: Frame) -> str | None:
    """An id with many values that repeat. One with few, such as a tool's, is a category."""
    found = {}
    for name, values in frame.items():
        could_be = _has_id_name(name) or name.lower().endswith("id") or _MAYBE_ID_NAME.search(name)
        if not (could_be or values.dtype == "str") or not _is_whole(values):
            continue
        distinct, filled = values.nunique(), values.count()
        if _MANY_VALUES <= distinct < filled and (
            has_entity_name(name)
            or (filled <= 20 * distinct and (_has_id_name(name) or _has_traits(frame, name)))
        ):
            found[name] = has_entity_name(name), _has_id_name(name), distinct
    return max(found, key=found.__getitem__, default=None)


def _has_traits(frame: Frame, name: str) -> bool:
    """Rows of one person differ, but agree on something that varies between people, such as sex."""
    rows = (
        frame.iloc[np.flatnonzero(frame[name].notna())[:20_000]].drop_duplicates().sort_values(name)
    )
    follows = (rows[name] == rows[name].shift()).to_numpy()
    if follows.sum() < _MANY_VALUES:
        return False
    for _, values in rows.drop(columns=name).items():
        codes = pd.factorize(values, use_na_sentinel=False)[0]
        by_chance = np.sum((np.bincount(codes) / len(codes)) ** 2)
        if by_chance < 0.6 and (codes == np.roll(codes, 1))[follows].mean() > 0.98:
            return True
    return False


def likely_placeholders(entities: pd.Series) -> list[str]:
    """Values such as 0 or 99999, with far more rows than any real entity has."""
    sizes = known_entities(entities, ()).value_counts()
    outsized = sizes[sizes > max(20 * sizes.median(), _MANY_VALUES)]
    return [value for value in outsized.index if _PLACEHOLDER.fullmatch(value)]


def likely_time(frame: Frame, entity: pd.Series | None) -> str | None:
    """The date of each row's event. A birth date or an export's time stamp is not one."""
    dates = [
        name
        for name, values in frame.items()
        if values.dtype.kind == "M"
        and not _NOT_EVENT_DATE.search(name)
        and values.count() >= 0.95 * len(values)
        and values.nunique() > 2
        and not (entity is not None and _is_trait(values, entity))
    ]
    if len(dates) < 2:
        return next(iter(dates), None)
    in_order = [name for name in dates if frame[name].dropna().is_monotonic_increasing]
    if len(in_order) == 1:
        return in_order[0]
    raise QuestionError(
        f"Any of {listing(dates)} could be when a row happened. Name the one at which it would be "
        f"scored with --time, or give --time {NO_TIME}.",
        "time",
        [*dates, NO_TIME],
    )


def _is_trait(values: pd.Series, entity: pd.Series) -> bool:
    return entity.duplicated().sum() >= _MANY_VALUES and values.groupby(entity).nunique().max() == 1


def reason_to_drop(name: str, values: pd.Series) -> str | None:
    if values.dtype.kind == "M" or (distinct := values.nunique()) < _MANY_VALUES:
        return None
    if values.dtype == "str":
        if distinct <= values.count() / 2:
            return None
        if values.dropna().str.fullmatch(_WITH_UNIT).mean() > 0.9:
            return "its several currencies or units make it text; export it in one to use it"
        return "it is free text" if values.str.count(" ").mean() >= 1 else "it looks like an id"
    names_rows = distinct > 0.98 * values.count() and _MAYBE_ID_NAME.search(name)
    if (names_rows or _has_id_name(name)) and _is_whole(values):
        return "it looks like an id"
    if np.all(np.abs(np.diff(values)) == 1) and distinct == len(values):
        return "it counts the rows"
    if _CLOCK_NAME.search(name) and values.is_monotonic_increasing:
        return "it only grows, like a clock (--time would test on the latest rows)"
    return None
