"""The generators by name, and the one way in which they are called."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rarecast.augment.interpolation import adasyn, smote
from rarecast.augment.space import Layout, Space
from rarecast.augment.task import IneligibleError, Task
from rarecast.augment.vae import vae
from rarecast.errors import SettingsError, suggestion
from rarecast.models.compute import Compute
from rarecast.models.folding import Coded

_NORMALS_SHOWN = 3000
_MOST_SYNTHETIC = 1000


@dataclass(frozen=True)
class Generator:
    make: Callable[[list[Task], Compute], list[np.ndarray]]
    fewest_events: int
    learned: bool  # only a learned generator must pass the fidelity gate


GENERATORS = {
    "smote": Generator(smote, fewest_events=2, learned=False),
    "adasyn": Generator(adasyn, fewest_events=2, learned=False),
    "vae": Generator(vae, fewest_events=8, learned=True),
}


def require_method(setting: str, method: str, *others: str) -> None:
    known = [*others, *GENERATORS]
    if method not in known:
        raise SettingsError(f"Unknown {setting} {method!r}. {suggestion(str(method), known)}")


def generate(
    method: str,
    codes: np.ndarray,
    y: np.ndarray,
    layout: Layout,
    orders: list[tuple[np.ndarray, int]],
    compute: Compute,
) -> list[np.ndarray]:
    """New events, as codes, for each order: the rows that it may learn from, and a count."""
    generator = GENERATORS[method]
    rng = np.random.default_rng(compute.seed)
    spaces, tasks = [], []
    for allowed, n_rows in orders:
        events = codes[allowed & y]
        if len(events) < generator.fewest_events:
            raise IneligibleError(
                f"{method} needs {generator.fewest_events} events to learn from and has "
                f"{len(events)}."
            )
        normals = codes[rng.permutation(np.flatnonzero(allowed & ~y))[:_NORMALS_SHOWN]]
        spaces.append(space := Space(layout, events))
        tasks.append(Task(space.encode(events), space.encode(normals), n_rows))
    made = generator.make(tasks, compute)
    return [space.decode(points, rng) for space, points in zip(spaces, made, strict=True)]


def generate_in_folds(method: str, table: Coded, compute: Compute) -> list[np.ndarray]:
    """For each fold, events made from its training rows alone; as many for every method."""
    orders = []
    for fold in range(table.n_folds):
        training = table.fold != fold
        events, normals = int(table.y[training].sum()), int((~table.y[training]).sum())
        if normals <= events:
            raise IneligibleError("Events are not the rarer class, so none are added.")
        orders.append((training, min(normals - events, 3 * events, _MOST_SYNTHETIC)))
    layout = Layout.fit(table.codes, table.is_category)
    return generate(method, table.codes, table.y, layout, orders, compute)
