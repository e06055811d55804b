"""Groups, folds and the forward holdout: no entity or repeated row lies on both sides of a fold."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from rarecast.errors import TooFewEventsError
from rarecast.tables.spilling import Frame, spans

N_FOLDS = 5
HOLDOUT_SHARE = 0.25
UNSEEN, TORN = -1, -2


def row_hashes(rows: np.ndarray | Frame) -> np.ndarray:
    by_place = getattr(rows, "iloc", rows)
    pieces = (pd.DataFrame(by_place[span], copy=False) for span in spans(*rows.shape))
    return np.concatenate([pd.util.hash_pandas_object(piece, index=False) for piece in pieces])


def without_catch_all(entities: np.ndarray, is_event: np.ndarray) -> np.ndarray:
    """An entity that would overfill a fold becomes -1, if it looks like a stand-in for many.

    It must dwarf the others, and have events at about their rate: knowing that a row is this
    entity's then says nothing of its label, so there is nothing to leak.
    """
    sizes = np.bincount(entities[entities >= 0], minlength=1)
    for entity in np.flatnonzero(sizes > max(len(entities) / N_FOLDS, 20 * np.median(sizes))):
        own = entities == entity
        rates = is_event[own].mean(), is_event[~own].mean()
        if max(rates) <= 3 * min(rates):
            entities = np.where(own, -1, entities)
    return entities


def link_rows(codes: np.ndarray, is_event: np.ndarray, entities: np.ndarray | None) -> np.ndarray:
    """Number the groups of rows that share an entity (-1 for none) or repeat one another."""
    repeats = pd.factorize(row_hashes(codes))[0]
    owners = [] if entities is None else [entities]
    groups = _components([repeats, *owners])
    events_in_group = np.bincount(groups[is_event])
    if np.count_nonzero(events_in_group) >= 2 * N_FOLDS and (
        events_in_group.max() <= is_event.sum() / 2
    ):
        return groups
    # With a few coarse columns, rows repeat by coincidence and would chain the table into a
    # handful of groups. Only repeats that chance does not explain are then taken as copies.
    coincidence = np.bincount(repeats)[repeats] <= 4 * _expected_repeats(codes)
    return _components([np.where(coincidence, -1, repeats), *owners])


def _expected_repeats(codes: np.ndarray) -> np.ndarray:
    expected = np.full(len(codes), float(len(codes)))
    for column in range(codes.shape[1]):
        levels = pd.factorize(codes[:, column], use_na_sentinel=False)[0]
        expected *= np.bincount(levels)[levels] / len(codes)
    return expected


def _components(keys: list[np.ndarray]) -> np.ndarray:
    """Rows that share any key are one group. A key of -1 is shared with nobody."""
    n_rows = len(keys[0])
    rows = np.concatenate([np.flatnonzero(key >= 0) for key in keys])
    hubs = np.concatenate([key[key >= 0] + n_rows * (i + 1) for i, key in enumerate(keys)])
    size = n_rows * (len(keys) + 1)
    links = coo_array((np.ones(len(rows), dtype=bool), (rows, hubs)), shape=(size, size))
    return pd.factorize(connected_components(links, directed=False)[1][:n_rows])[0]


def fold_of_kin(groups: np.ndarray, known_groups: np.ndarray, known_fold: np.ndarray) -> np.ndarray:
    """For each row, the fold of the known rows in its group: UNSEEN if none, TORN if several."""
    lowest = np.full(max(groups.max(), known_groups.max(initial=0)) + 1, np.iinfo(int).max)
    highest = np.full(len(lowest), UNSEEN)
    np.minimum.at(lowest, known_groups, known_fold)
    np.maximum.at(highest, known_groups, known_fold)
    return np.where(lowest < highest, TORN, highest)[groups]


def assign_folds(
    is_event: np.ndarray, groups: np.ndarray, seed: int, most: int = N_FOLDS
) -> np.ndarray:
    """Each row's fold. Folds get about equal events, then about equal normal rows."""
    groups = pd.factorize(groups)[0]
    events = np.bincount(groups, weights=is_event)
    normals = np.bincount(groups, weights=~is_event)
    with_events, with_normals = np.count_nonzero(events), np.count_nonzero(normals)
    n_folds = min(most, int(with_events), int(with_normals))
    if n_folds < 2:
        raise TooFewEventsError(
            f"Events occur in {with_events} and normal rows in {with_normals} independent groups "
            "(an entity, or a repeated row, counts once); each needs at least 2. Add more rows."
        )

    order = np.random.default_rng(seed).permutation(len(events))
    order = order[np.lexsort((-normals[order], -events[order]))]
    # Single normal rows, the bulk of most tables, are dealt out at once after the rest.
    is_single = (events[order] == 0) & (normals[order] == 1)
    fold_of_group = np.empty(len(events), dtype=np.int64)
    event_load, normal_load = [0.0] * n_folds, [0.0] * n_folds
    for group in order[~is_single]:
        loads = zip(event_load if events[group] else normal_load, normal_load, strict=True)
        _, fold = min((load, fold) for fold, load in enumerate(loads))
        fold_of_group[group] = fold
        event_load[fold] += events[group]
        normal_load[fold] += normals[group]
    singles = order[is_single]
    places = np.add.outer(np.arange(len(singles)), normal_load)
    fold_of_group[singles] = np.argsort(places, axis=None, kind="stable")[: len(singles)] % n_folds
    return fold_of_group[groups]


def forward_holdout(time: np.ndarray, is_event: np.ndarray) -> np.ndarray:
    """The latest rows: a quarter of all rows, or more where that holds under a quarter of events.

    Rows with the same time stay together.
    """
    start = min(
        np.sort(times)[int(len(times) * (1 - HOLDOUT_SHARE))] for times in (time, time[is_event])
    )
    return time >= start


def sample_classes(
    is_event: np.ndarray, most_events: int, most_normals: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Positions of a capped random sample of each class, and the rows that each stands for."""
    weight = np.zeros(len(is_event))
    for in_class, most in ((is_event, most_events), (~is_event, most_normals)):
        rows = np.flatnonzero(in_class)
        weight[rng.permutation(rows)[:most]] = max(1, len(rows) / most)
    kept = np.flatnonzero(weight)
    return kept, weight[kept]
