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


def flow_vae(
    tasks: list[Task], compute: Compute, settings: FlowSettings = TUNED
) -> list[np.ndarray]:
    return compute.placed(
        partial(_circulate, tasks, settings),
        gpu_is_faster=len(tasks) * tasks[0].events.shape[1] >= _COLUMNS_FOR_GPU,
    )


def _circulate(tasks: list[Task], settings: FlowSettings, compute: Compute) -> list[np.ndarray]:
    """Each stage trains a fresh model on the events and as many earlier synthetic ones."""
    stage = Stage(tasks, settings, compute)
    if settings.prior == "none":
        return stage.run(tasks, [rows[:0] for rows in stage.events])
    as_many = [
        replace(task, events=rows, n_rows=len(rows))
        for task, rows in zip(tasks, stage.events, strict=True)
    ]
    if settings.prior == "smote":
        pools = [smote(as_many, compute)]
    else:
        pools = [[task.rng.choice(task.events, task.n_rows) for task in as_many]]
    for number, shares in enumerate(SHARES[settings.schedule][: settings.depth], 1):
        drawn = [
            _draw_from([pool[index] for pool in pools], shares, task.rng)
            for index, task in enumerate(tasks)
        ]
        pools.append(stage.run(tasks if number == settings.depth else as_many, drawn))
    return pools[-1]


def _draw_from(sources: list[np.ndarray], shares: list, rng: np.random.Generator) -> np.ndarray:
    counts = apportion(len(sources[0]), np.array(shares))
    return np.vstack([rng.permutation(rows)[:n] for rows, n in zip(sources, counts, strict=True)])
