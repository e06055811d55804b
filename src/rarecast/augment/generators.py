"""The generators by name, and the one way in which they are called."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from rarecast.augment.copula import copula
from rarecast.augment.ctgan import ctgan
from rarecast.augment.flow_vae import flow_vae
from rarecast.augment.forest_diffusion import forest_diffusion
from rarecast.augment.interpolation import adasyn, smote
from rarecast.augment.layout import Layout
from rarecast.augment.tabddpm import tabddpm
from rarecast.augment.tabkde import tabkde
from rarecast.augment.task import IneligibleError, Task
from rarecast.augment.tvae import tvae
from rarecast.augment.vae import vae
from rarecast.errors import SettingsError, listing, suggestion
from rarecast.models.compute import Compute
from rarecast.models.folding import Coded
from rarecast.tables.rules import Rule

_NORMALS_SHOWN = 3000
_MOST_DONORS = 2000


@dataclass(frozen=True)
class Generator:
    name: str
    make: Callable[[list[Task], Compute], list[np.ndarray]]
    fewest_events: int
    learned: bool  # only a learned generator must pass the fidelity gate

    def set(self, **settings: Any) -> "Generator":
        return replace(self, make=partial(self.make, **settings))


GENERATORS = {
    generator.name: generator
    for generator in (
        Generator("smote", smote, fewest_events=2, learned=False),
        Generator("adasyn", adasyn, fewest_events=2, learned=False),
        Generator("copula", copula, fewest_events=8, learned=True),
        Generator("vae", vae, fewest_events=8, learned=True),
        Generator("flow_vae", flow_vae, fewest_events=8, learned=True),
        Generator("tabkde", tabkde, fewest_events=8, learned=True),
        Generator("ctgan", ctgan, fewest_events=8, learned=True),
        Generator("tvae", tvae, fewest_events=8, learned=True),
        Generator("tabddpm", tabddpm, fewest_events=8, learned=True),
        Generator("forest_diffusion", forest_diffusion, fewest_events=8, learned=True),
    )
}


def require_method(setting: str, method: str, *others: str) -> None:
    known = [*others, *GENERATORS]
    if method not in known:
        raise SettingsError(f"Unknown {setting} {method!r}. {suggestion(str(method), known)}")


def generate(
    generator: Generator,
    codes: np.ndarray,
    y: np.ndarray,
    layout: Layout,
    orders: list[tuple[np.ndarray, int]],
    compute: Compute,
) -> list[np.ndarray]:
    """New events, as codes, for each order: the rows that it may learn from, and a count."""
    made = generator.make(tasks_for(generator, codes, y, layout, orders, compute.seed), compute)
    return [_keeping(layout.rules, rows)[:n] for rows, (_, n) in zip(made, orders, strict=True)]


def tasks_for(
    generator: Generator,
    codes: np.ndarray,
    y: np.ndarray,
    layout: Layout,
    orders: list[tuple[np.ndarray, int]],
    seed: int,
) -> list[Task]:
    tasks = []
    for index, (allowed, n_rows) in enumerate(orders):
        rng = np.random.default_rng([seed, index])
        events = codes[allowed & y]
        if len(events) < generator.fewest_events:
            raise IneligibleError(
                f"{generator.name} needs {generator.fewest_events} events to learn from and has "
                f"{len(events)}."
            )
        normals = codes[rng.permutation(np.flatnonzero(allowed & ~y))[:_NORMALS_SHOWN]]
        # Mending a row that breaks a rule takes other rows that keep it.
        count = max(n_rows, _MOST_DONORS // 10) if layout.rules else n_rows
        tasks.append(Task(layout, events, normals, count, rng))
    return tasks


def generate_in_folds(
    method: str, table: Coded, layout: Layout, counts: list[int], compute: Compute
) -> list[np.ndarray]:
    """For each fold, events made from its training rows alone."""
    orders = [(table.fold != fold, count) for fold, count in enumerate(counts)]
    return generate(GENERATORS[method], table.codes, table.y, layout, orders, compute)


def _keeping(rules: tuple[Rule, ...], rows: np.ndarray) -> np.ndarray:
    """A row that breaks a rule takes the rules' columns from the nearest row that keeps them."""
    for rule in rules:
        if rule.comparison == "==":
            broken = ~rule.holds(rows)
            rows[broken, rule.left] = rule.other_side(rows)[broken]
    sound = np.all([np.ones(len(rows), dtype=bool), *(rule.holds(rows) for rule in rules)], axis=0)
    if sound.all():
        return rows
    if not sound.any():
        raise IneligibleError(
            f"No synthetic row keeps {listing(rule.text for rule in rules)}. Check that the real "
            "events do."
        )
    columns = np.unique([column for rule in rules for column in rule.columns])
    values = np.ma.masked_invalid(rows[:, columns].astype(float))
    places = ((values - values.mean(axis=0)) / values.std(axis=0)).filled(0)
    donors = np.flatnonzero(sound)[:_MOST_DONORS]
    nearest = donors[pairwise_distances_argmin(places[~sound], places[donors])]
    rows[np.ix_(~sound, columns)] = rows[np.ix_(nearest, columns)]
    return rows
