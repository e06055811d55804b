"""A challenger against the champion, on the same rows, scored by models that never saw them."""

import numpy as np
import pandas as pd

from rarecast.augment.verdicts import Selection
from rarecast.classifier.preparation import Labelled
from rarecast.classifier.training import HeldOut, Model, score_forward
from rarecast.metrics.contest import FEWEST_EVENTS, Paired
from rarecast.models.compute import Compute
from rarecast.models.design import Design
from rarecast.tables.spilling import Frame
from rarecast.tables.splits import UNSEEN, fold_of_kin, row_hashes

_NO_KEY = np.uint64(0)


def learned_rows(
    rows: Labelled, held_out: HeldOut, ids: pd.Series | None, entities: pd.Series | None
) -> pd.DataFrame:
    """What a model keeps of its rows to meet later challengers: hashes, folds, scores, labels."""
    if entities is not None and rows.entities is not None:
        entities = entities.mask(rows.entities < 0)
    return _row_keys(rows.frame, ids).assign(
        entity=_hashed(entities, len(rows.y)),
        fold=held_out.fold,
        risk=held_out.risk,
        event=rows.y,
        time=np.nan if rows.time is None else rows.time,
    )


def learned_folds(frame: Frame, ids: pd.Series | None, known: pd.DataFrame) -> np.ndarray:
    """The fold that left each row out of the model whose `learned_rows` are `known`, or UNSEEN."""
    return np.append(known["fold"], UNSEEN)[_same_rows(_row_keys(frame, ids), known)]


def pair_scores(
    rows: Labelled,
    challenger: pd.DataFrame,
    selection: Selection,
    design: Design,
    champion: Model,
    known: pd.DataFrame,
    compute: Compute,
) -> Paired:
    """`challenger` and `known` are the two models' `learned_rows`."""
    same_row = _same_rows(challenger, known)
    kin = np.concatenate([same_row, _positions(challenger["entity"], known["entity"])])
    folds = fold_of_kin(
        rows.groups, np.tile(rows.groups, 2)[kin >= 0], known["fold"].to_numpy()[kin[kin >= 0]]
    )

    ours, theirs = challenger["risk"].to_numpy(), np.full(len(rows.y), np.nan)
    on_newest_rows = False
    if rows.time is None:
        # One fold's models scored the challenger's rows; an average of five would be no fair match.
        folds = np.where(folds == UNSEEN, challenger["fold"] % (known["fold"].max() + 1), folds)
    else:
        theirs = np.where(same_row >= 0, known["risk"].to_numpy()[same_row], np.nan)
        later = _later_half_of_news(rows.y, rows.time, known["time"].max())
        if later is not None and not np.isnan(ours[~later]).all():
            ours, *_ = score_forward(rows, later, selection, design, compute)
            on_newest_rows = True
    wanted = ~np.isnan(ours) & np.isnan(theirs)
    theirs[wanted] = champion.unlearned_risk(rows.frame[wanted], folds[wanted], compute)

    judged = ~np.isnan(ours) & ~np.isnan(theirs)
    method = "cross-fitted" if rows.time is None else "forward"
    return Paired(
        rows.y[judged], ours[judged], theirs[judged], rows.groups[judged], method, on_newest_rows
    )


def _later_half_of_news(y: np.ndarray, time: np.ndarray, known_until: float) -> np.ndarray | None:
    """Rows on which to test a challenger that has learned from the first half of what is new.

    The usual holdout is the latest quarter of all rows. After a change in the world, a model
    tested on that has seen less of the change than the champion has, and could never win.
    """
    news = time[y & (time > known_until)]
    return time > np.median(news) if len(news) >= 2 * FEWEST_EVENTS else None


def _row_keys(frame: Frame, ids: pd.Series | None) -> pd.DataFrame:
    content = pd.Series(row_hashes(frame[sorted(frame.columns)]))
    copies = pd.DataFrame({"content": content, "copy": content.groupby(content).cumcount()})
    return pd.DataFrame({"content": row_hashes(copies), "id": _hashed(ids, len(frame))})


def _hashed(values: pd.Series | None, count: int) -> np.ndarray:
    if values is None:
        return np.full(count, _NO_KEY)
    return np.where(values.isna(), _NO_KEY, row_hashes(values.to_frame()))


def _same_rows(keys: pd.DataFrame, known: pd.DataFrame) -> np.ndarray:
    same_id = _positions(keys["id"], known["id"])
    return np.where(same_id >= 0, same_id, _positions(keys["content"], known["content"]))


def _positions(keys: pd.Series, known: pd.Series) -> np.ndarray:
    """Where each key first occurs among the known ones, or -1."""
    first = known[known != _NO_KEY].drop_duplicates()
    return np.append(first.index, -1)[pd.Index(first).get_indexer(keys)]
