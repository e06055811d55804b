"""Scores each new or corrected row once, and writes the ranked lists and the report."""

import logging
from collections import defaultdict

import numpy as np

from rarecast.errors import counted
from rarecast.registry.history import History
from rarecast.stages.batch_scoring import score_rows
from rarecast.stages.champion import Version
from rarecast.stages.performance import watch_scores
from rarecast.stages.ranked_lists import write_ranked_lists
from rarecast.stages.reporting import write_report
from rarecast.store.features import FeatureStore
from rarecast.store.manifest import Checked, Contents
from rarecast.store.opening import own_rows
from rarecast.store.scores import ScoreLog
from rarecast.workspace.paths import Table

log = logging.getLogger(__name__)


def score(table: Table) -> None:
    history, done = History.load(table.history), ScoreLog.load(table.score_log)
    passed = set(done.passed)
    new = [f for f in Checked.load(table.checked).accepted if f.hash not in passed]
    if history.champion is None:
        contents = Contents.load(table.contents)
        if new and (waiting := contents.rows - contents.labelled):
            log.info(
                "%s will be scored once there is a champion", counted(waiting, "unlabelled row")
            )
    if history.champion is not None or done.files:
        store = own_rows(table)
        if new and history.champion is not None:
            _score_new_files(table, store, history, history.champion, done)
            done.save(table.score_log)
        watch_scores(table, store, done, history.champion)
    write_ranked_lists(table, done)
    write_report(table)
    log.info("report: %s", table.shown(table.report))


def _score_new_files(
    table: Table, store: FeatureStore, history: History, number: int, done: ScoreLog
) -> None:
    """A labelled row is scored by the last champion that had not learned from its file.

    Tonight's may have, and the first load has none: its rows have their held-out scores.
    """
    is_labelled = ~np.isnan(store.labels())
    files, current, passed = store.rows.log.files, store.rows.current, set(done.passed)
    champions = [d for d in history.lineage if d.version not in history.withdrawn]
    learned = {d.version: set(d.files) for d in reversed(champions) if d.version}
    champion = Version.of(table, number)
    places = current.groupby("part").indices
    chosen: dict[int | None, list[np.ndarray]] = defaultdict(list)
    for part, file in enumerate(files):
        rows = places.get(part, np.array([], dtype=int))
        if file.hash in passed:
            continue
        if not is_labelled[rows].all() and not champion.can_score(store.rows.log, file):
            continue
        unspoilt = next(
            (version for version, seen in learned.items() if file.hash not in seen), None
        )
        chosen[number].append(rows[~is_labelled[rows]])
        chosen[unspoilt].append(rows[is_labelled[rows]])
        done.passed.append(file.hash)

    for scorer, pieces in chosen.items():
        rows = current.iloc[np.sort(np.concatenate(pieces))]
        if scorer is not None and len(rows):
            version = champion if scorer == number else Version.of(table, scorer)
            score_rows(version, store, rows, done)
