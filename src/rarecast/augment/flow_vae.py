"""IFC-HFlowVAE's self-circulation: each stage also learns from earlier synthetic events."""

from dataclasses import replace
from functools import partial

import numpy as np

from rarecast.augment.flow_settings import SHARES, TUNED, FlowSettings
from rarecast.augment.flow_stage import Stage, apportion
from rarecast.augment.interpolation import smote
from rarecast.augment.task import Task
from rarecast.models.compute import Compute

_COLUMNS_FOR_GPU = 200  # over all folds

Pool = list[np.ndarray]  # synthetic events for each task


def flow_vae(tasks: list[Task], compute: Compute, settings: FlowSettings = TUNED) -> Pool:
    return compute.placed(partial(_circulate, tasks, settings), gpu_is_faster=_is_large(tasks))


def at_each_depth(
    tasks: list[Task], compute: Compute, settings: FlowSettings
) -> dict[tuple[str, int], Pool]:
    """By schedule and depth. The schedules share their first stage, which is under ""."""

    def circulate(compute: Compute) -> dict[tuple[str, int], Pool]:
        stage = Stage(tasks, settings, compute)
        prior = _prior(stage, tasks, settings, compute)
        made = {("", 1): (first := _next(stage, tasks, [prior], [1]))}
        for schedule, stages in SHARES.items():
            pools = [prior, first]
            for depth, shares in enumerate(stages[1:], 2):
                pools.append(_next(stage, tasks, pools, shares))
                made[schedule, depth] = pools[-1]
        return made

    return compute.placed(circulate, gpu_is_faster=_is_large(tasks))


def _is_large(tasks: list[Task]) -> bool:
    return len(tasks) * tasks[0].events.shape[1] >= _COLUMNS_FOR_GPU


def _circulate(tasks: list[Task], settings: FlowSettings, compute: Compute) -> Pool:
    stage = Stage(tasks, settings, compute)
    if settings.prior == "none":
        return stage.run(tasks, [rows[:0] for rows in stage.events])
    pools = [_prior(stage, tasks, settings, compute)]
    for number, shares in enumerate(SHARES[settings.schedule][: settings.depth], 1):
        wanted = tasks if number == settings.depth else _as_many(stage, tasks)
        pools.append(_next(stage, wanted, pools, shares))
    return pools[-1]


def _as_many(stage: Stage, tasks: list[Task]) -> list[Task]:
    pairs = zip(tasks, stage.events, strict=True)
    return [replace(task, events=rows, n_rows=len(rows)) for task, rows in pairs]


def _prior(stage: Stage, tasks: list[Task], settings: FlowSettings, compute: Compute) -> Pool:
    if settings.prior == "smote":
        return smote(_as_many(stage, tasks), compute)
    return [task.rng.choice(task.events, task.n_rows) for task in _as_many(stage, tasks)]


def _next(stage: Stage, tasks: list[Task], pools: list[Pool], shares: list) -> Pool:
    """A fresh model learns from the events and as many earlier synthetic ones."""
    drawn = []
    for task, *sources in zip(tasks, *pools, strict=True):
        counts = zip(sources, apportion(len(sources[0]), np.array(shares)), strict=True)
        drawn.append(np.vstack([task.rng.permutation(rows)[:count] for rows, count in counts]))
    return stage.run(tasks, drawn)
