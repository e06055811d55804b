"""Appends scores for stored rows."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from rarecast.errors import counted
from rarecast.stages.champion import Version
from rarecast.stages.ranked_lists import write_ranked_lists
from rarecast.stages.reporting import write_report
from rarecast.store.features import FeatureStore
from rarecast.store.manifest import named_file
from rarecast.store.opening import opened, own_rows
from rarecast.store.parts import write_parquet
from rarecast.store.scores import FEATURE, FOLD, KEPT, ScoredFile, ScoreLog
from rarecast.tables.spilling import end_to_end, side_by_side
from rarecast.tables.splits import UNSEEN
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table
from rarecast.workspace.records import actor, now

log = logging.getLogger(__name__)

# In each list the top rows get reasons, flagged or not, and the flagged ones up to a point.
_ALWAYS_EXPLAINED, _MOST_EXPLAINED = 10, 1000


def score_rows(
    version: Version, store: FeatureStore, rows: pd.DataFrame, done: ScoreLog, by: str | None = None
) -> None:
    """Adds an entry to `done` for each file that the rows come from. The caller saves it."""
    table, settings = version.table, store.definition
    with opened(table, version.definition, rows=store.rows) as own:
        frame = end_to_end(own.input_pieces(rows))
    # A new row that equals a learned one by chance must score as it does in `rarecast score`.
    is_labelled = ~np.isnan(store.labels()[store.rows.current.index.get_indexer(rows.index)])
    folds = np.full(len(rows), UNSEEN)
    if is_labelled.any():
        folds[is_labelled] = version.folds(frame[is_labelled])
    frame = frame[list(version.definition.inputs)]
    ids = store.stored(rows, settings.id).set_axis(ScoredFile.id_keys(len(settings.id)), axis=1)
    kept = store.stored(rows, [name for name in settings.keep if name not in settings.id])
    places = ids.assign(row=rows["row"].to_numpy(), **{FOLD: folds})
    scores = pd.concat([places, version.scores(frame, folds)], axis=1)
    parts = rows["part"].to_numpy()
    rank = scores["probability"].groupby(parts).rank(method="first", ascending=False)
    explained = rank <= np.where(scores["flag"], _MOST_EXPLAINED, _ALWAYS_EXPLAINED)
    reasons = version.reasons(frame, explained.to_numpy(), folds)
    features = frame.set_axis([FEATURE + name for name in frame], axis=1)
    whole = side_by_side(scores, reasons, kept.add_prefix(KEPT), features)
    version.log_unseen()

    for part in np.unique(parts):
        batch = whole[parts == part]
        file = store.rows.log.files[part]
        earlier = sum(entry.hash == file.hash for entry in done.files)
        again = f"-{earlier + 1}" if earlier else ""
        entry = ScoredFile(
            file=file.file,
            hash=file.hash,
            id=settings.id,
            stored=f"{file.hash}{again}.parquet",
            ranked=f"scores/{Path(file.file).stem[:100]}-{file.hash[:6]}{again}.csv",
            rows=len(batch),
            flagged=int(batch["flag"].sum()),
            model_version=version.number,
            threshold=version.model.threshold_,
            scored_at=now(),
            rescored_by=by,
        )
        write_parquet(table.scores / entry.stored, batch)
        done.files.append(entry)
        log.info(
            "scored %s of %s and flagged %s: %s",
            counted(entry.rows, "row"),
            file.file,
            f"{entry.flagged:,}",
            table.shown(table.reports / entry.ranked),
        )


def rescore(table: Table, file: str | None) -> int:
    """The champion's scores for a file's rows or, by default, for all that are not learned from."""
    champion = Version.champion(table)
    with locked(table.workspace, f"{table.name}.store"):
        store = own_rows(table)
        chosen = np.isnan(store.labels())
        if file is not None:
            content = named_file(table, file, store.rows.log.files).hash
            chosen = store.rows.from_files({content}).to_numpy()
        files, parts = store.rows.log.files, store.rows.current["part"].to_numpy()
        fit = [p for p in np.unique(parts[chosen]) if champion.can_score(store.rows.log, files[p])]
        if (chosen := chosen & np.isin(parts, fit)).any():
            done = ScoreLog.load(table.score_log)
            score_rows(champion, store, store.rows.current[chosen], done, actor())
            whole = {files[part].hash for part in fit if chosen[parts == part].all()}
            done.passed += sorted(whole.difference(done.passed))
            done.save(table.score_log)
            write_ranked_lists(table, done)
            write_report(table)
    return int(chosen.sum())
