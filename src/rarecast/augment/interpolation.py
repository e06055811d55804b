"""SMOTE and ADASYN, from imbalanced-learn."""

from typing import Any

import numpy as np

from rarecast.augment.space import Space
from rarecast.augment.task import IneligibleError, Task
from rarecast.models.compute import Compute

NEIGHBOURS = 5


def smote(tasks: list[Task], compute: Compute) -> list[np.ndarray]:
    # Loaded late, since all that scores a model imports this module.
    from imblearn.over_sampling import SMOTE

    # SMOTE never looks at normal rows, but wants to be shown that there is another class.
    return [
        _new_rows(SMOTE(k_neighbors=_neighbours(task)), task, task.normals[:1], compute.seed)
        for task in tasks
    ]


def adasyn(tasks: list[Task], compute: Compute) -> list[np.ndarray]:
    from imblearn.over_sampling import ADASYN

    try:
        return [
            _new_rows(ADASYN(n_neighbors=_neighbours(task)), task, task.normals, compute.seed)
            for task in tasks
        ]
    except RuntimeError as error:
        raise IneligibleError(
            "ADASYN needs events that border on normal rows, and these classes are cleanly "
            "separated."
        ) from error


def _neighbours(task: Task) -> int:
    return min(NEIGHBOURS, len(task.events) - 1)


def _new_rows(sampler: Any, task: Task, normals: np.ndarray, seed: int) -> np.ndarray:
    # ADASYN rounds each event's share, and may round them all to nothing. A surplus of one row
    # for each event covers that, and a random cut brings every method to the same count.
    wanted = 2 * len(task.events) + task.n_rows
    sampler.set_params(sampling_strategy={1: wanted}, random_state=seed)
    space = Space(task.layout, task.events)
    y = np.repeat([0, 1], [len(normals), len(task.events)])
    points, _ = sampler.fit_resample(space.encode(np.vstack([normals, task.events])), y)
    return task.rng.permutation(space.decode(points[len(y) :], task.rng))[: task.n_rows]
