"""Scores each unlabelled row once, and writes the table's report."""

import logging
from pathlib import Path

import pandas as pd

from rarecast.errors import counted, listing
from rarecast.registry.history import History
from rarecast.reports.spreadsheet import write_csv
from rarecast.stages.champion import Champion
from rarecast.stages.status import write_report
from rarecast.store.manifest import Contents
from rarecast.store.rows import Rows, write_parquet
from rarecast.store.scores import ScoredFile, ScoreLog
from rarecast.workspace.paths import Table
from rarecast.workspace.records import now
from rarecast.workspace.settings import TableSettings

log = logging.getLogger(__name__)


def score(table: Table) -> None:
    contents, done = Contents.load(table.contents), ScoreLog.load(table.score_log)
    if contents.rows > contents.labelled:
        if History.load(table.history).champion is None:
            waiting = counted(contents.rows - contents.labelled, "unlabelled row")
            log.info("%s will be scored once there is a champion", waiting)
        else:
            _score_new_files(table, contents, done)

    # The ranked lists are reports: deleted ones come back from the store.
    for scored in done.files:
        if not (ranked := table.reports / scored.ranked).exists():
            stored = pd.read_parquet(table.scores / f"{scored.hash}.parquet")
            stored = stored.sort_values("probability", ascending=False, kind="stable")
            write_csv(ranked, stored.rename(columns={"id": scored.id}))
    write_report(table)
    log.info("report: %s", table.shown(table.report))


def _score_new_files(table: Table, contents: Contents, done: ScoreLog) -> None:
    rows, champion = Rows.current(table.parts, contents.files), Champion.of(table)
    settings = TableSettings.model_validate(contents.settings)
    scored, model = {file.hash for file in done.files}, None
    for part in rows.keys["part"][~rows.labelled].unique():
        file = contents.files[part]
        if file.hash in scored:
            continue
        if absent := rows.absent(file, champion.settings.features):
            log.info(
                "%s is not scored: version %d needs %s, which the file or the table's settings "
                "lack. It waits for a champion that does not.",
                file.file,
                champion.version,
                listing(absent),
            )
            continue
        chosen = (rows.keys["part"] == part) & ~rows.labelled
        kinds = champion.settings.features
        frame = champion.settings.reading.impose(rows.gather(chosen, kinds)).frame
        model = model or champion.load()
        keys = {"row": rows.keys["row"][chosen].to_numpy() + 1}
        if settings.id:
            keys = {"id": rows.gather(chosen, {settings.id: "category"})[settings.id]} | keys
        scores = pd.concat([pd.DataFrame(keys), champion.scores(model, frame)], axis=1)
        write_parquet(table.scores / f"{file.hash}.parquet", scores)

        entry = ScoredFile(
            file=file.file,
            hash=file.hash,
            id=settings.id,
            ranked=f"scores/{Path(file.file).stem[:100]}-{file.hash[:6]}.csv",
            rows=len(scores),
            flagged=int(scores["flag"].sum()),
            model_version=champion.version,
            threshold=model.threshold_,
            scored_at=now(),
        )
        done.files.append(entry)
        done.save(table.score_log)
        log.info(
            "scored %s of %s and flagged %s: %s",
            counted(entry.rows, "row"),
            file.file,
            f"{entry.flagged:,}",
            table.shown(table.reports / entry.ranked),
        )
