"""Scores each row that is not learned from, once, and writes the table's report."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from rarecast.errors import counted, listing
from rarecast.registry.history import History
from rarecast.reports.spreadsheet import write_csv
from rarecast.stages.champion import Champion
from rarecast.stages.status import write_report
from rarecast.store.features import FeatureStore
from rarecast.store.manifest import CheckedFile, Contents
from rarecast.store.opening import opened
from rarecast.store.parts import write_parquet
from rarecast.store.scores import ScoredFile, ScoreLog
from rarecast.workspace.paths import Table
from rarecast.workspace.records import now

log = logging.getLogger(__name__)


def score(table: Table) -> None:
    contents, done = Contents.load(table.contents), ScoreLog.load(table.score_log)
    if contents.rows > contents.labelled:
        if History.load(table.history).champion is None:
            waiting = counted(contents.rows - contents.labelled, "unlabelled row")
            log.info("%s will be scored once there is a champion", waiting)
        else:
            _score_new_files(table, done)

    # The ranked lists are reports: deleted ones come back from the store.
    for scored in done.files:
        if not (ranked := table.reports / scored.ranked).exists():
            stored = pd.read_parquet(table.scores / f"{scored.hash}.parquet")
            stored = stored.sort_values("probability", ascending=False, kind="stable")
            write_csv(ranked, stored.rename(columns=scored.headings))
    write_report(table)
    log.info("report: %s", table.shown(table.report))


def _score_new_files(table: Table, done: ScoreLog) -> None:
    champion = Champion.of(table)
    with opened(table) as store:
        waiting = _waiting(store, champion, {file.hash for file in done.files})
        ids = store.stored(waiting, store.definition.id)
    if waiting.empty:
        return
    with opened(table, champion.definition) as own:
        frame = own.inputs(waiting)
    model = champion.load()
    keys = ids.set_axis(ScoredFile.id_keys(len(ids.columns)), axis=1)
    scores = pd.concat(
        [keys.assign(row=waiting["row"].to_numpy()), champion.scores(model, frame)], axis=1
    )
    for part, rows in scores.groupby(waiting["part"].to_numpy()):
        file = store.rows.log.files[part]
        write_parquet(table.scores / f"{file.hash}.parquet", rows)
        entry = ScoredFile(
            file=file.file,
            hash=file.hash,
            id=list(ids.columns),
            ranked=f"scores/{Path(file.file).stem[:100]}-{file.hash[:6]}.csv",
            rows=len(rows),
            flagged=int(rows["flag"].sum()),
            model_version=champion.version,
            threshold=model.threshold_,
            scored_at=now(),
        )
        done.files.append(entry)
        log.info(
            "scored %s of %s and flagged %s: %s",
            counted(entry.rows, "row"),
            file.file,
            f"{entry.flagged:,}",
            table.shown(table.reports / entry.ranked),
        )
    done.save(table.score_log)


def _waiting(store: FeatureStore, champion: Champion, scored: set[str]) -> pd.DataFrame:
    def can_score(file: CheckedFile) -> bool:
        stored = store.rows.log.columns(file)
        # An override says that the file is to be used as it is.
        absent = [] if file.override else sorted(champion.vital_columns - stored)
        if absent:
            log.info(
                "%s is not scored: version %d needs %s, which the file or the table's settings "
                "lack. It waits for a champion that does not.",
                file.file,
                champion.version,
                listing(absent),
            )
        return not absent

    files, unlearned = store.rows.log.files, store.rows.current[np.isnan(store.labels())]
    new = [part for part in unlearned["part"].unique() if files[part].hash not in scored]
    return unlearned[unlearned["part"].isin([part for part in new if can_score(files[part])])]
