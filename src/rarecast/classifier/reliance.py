"""How much a model's scores rest on each column."""

import heapq
from collections import defaultdict

import numpy as np
from scipy.special import logit

from rarecast.classifier.training import Model
from rarecast.models.compute import one_thread_each
from rarecast.tables.spilling import Frame

_ROWS_OF_EACH_CLASS = 100
_BRANCHES = 8
_MOST_TRIALS = 128


def reliance(model: Model, frame: Frame, y: np.ndarray) -> dict[str, float]:
    """The share of the scores' variance that is lost when a column is missing, largest first.

    A wide table is searched by groups of columns, and only the groups that matter most are split,
    so the least important columns are left out.
    """
    rng = np.random.default_rng(0)
    rows = [rng.permutation(np.flatnonzero(y == c))[:_ROWS_OF_EACH_CLASS] for c in (True, False)]
    codes = model.encoder.encode(frame.iloc[np.concatenate(rows)])
    places = defaultdict(list)
    for place, name in enumerate(model.encoder.sources):
        places[name].append(place)

    def scores(groups: list[list[str]]) -> np.ndarray:
        trials = np.repeat(codes[None], len(groups), axis=0)
        for trial, names in zip(trials, groups, strict=True):
            trial[:, [place for name in names for place in places[name]]] = np.nan
        with one_thread_each():
            risk = model.scorer.risk(trials.reshape(-1, codes.shape[1]), 0)
        centred = logit(risk.clip(1e-9, 1 - 1e-9)).reshape(len(groups), -1)
        centred -= centred.mean(axis=1, keepdims=True)
        return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9)

    (whole,) = scores([[]])
    found, queue, trials = {}, [(0.0, list(places))], 0
    while queue and trials < _MOST_TRIALS:
        _, names = heapq.heappop(queue)
        groups = [names[start::_BRANCHES] for start in range(min(len(names), _BRANCHES))]
        trials += len(groups)
        for group, kept in zip(groups, scores(groups) @ whole, strict=True):
            lost = float(1 - max(kept, 0) ** 2)
            if len(group) == 1:
                found[group[0]] = round(lost, 4)
            else:
                heapq.heappush(queue, (-lost, group))
    return dict(sorted(found.items(), key=lambda item: -item[1]))
