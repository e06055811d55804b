"""One method on all folds of one seed: its classifiers' figures, its fidelity and its pictures."""

from dataclasses import asdict, replace

import numpy as np

from rarecast.augment.fidelity import fidelity_in_first_fold
from rarecast.augment.flow_vae import Pool, at_each_depth, flow_vae
from rarecast.augment.gate import FEWEST_ROWS
from rarecast.augment.generators import GENERATORS, tasks_for
from rarecast.augment.layout import Layout
from rarecast.augment.portraits import portray
from rarecast.errors import TooFewEventsError
from rarecast.models.compute import Compute
from rarecast.models.folding import Coded
from rarecast.studies.classifiers import Exam
from rarecast.studies.ensemble_fits import product_model
from rarecast.studies.entrants import HFLOWVAE, Entrant, flow_variant
from rarecast.studies.measures import measure
from rarecast.studies.runs import Result
from rarecast.studies.subjects import Subject
from rarecast.tables.splits import assign_folds

_VALIDATION_PARTS = 7  # the nearest to the paper's 15%
_FEWEST_EVENTS = 4  # for the MLP, which stops on a split of its own
_PORTRAYED_FLOWS = {HFLOWVAE, *(flow_variant("S-FT", "II", depth) for depth in (1, 2, 3))}


def synthetic_count(y: np.ndarray) -> int:
    """The paper balances the classes where normal rows are over twice as many; else it doubles."""
    normals, events = np.bincount(y, minlength=2)
    return int(normals - events if normals > 2 * events else events)


def try_entrant(
    subject: Subject, compute: Compute, entrant: Entrant, n_folds: int, with_pictures: bool
) -> Result:
    table = _with_flags_as_categories(subject.rows.folded(compute.seed, n_folds)[1])
    layout = Layout.fit(table.codes, table.is_category)
    trains = [_without_validation(table, fold, compute.seed) for fold in range(table.n_folds)]
    made = _generate(entrant, table, layout, trains, compute)
    exams = [
        Exam(table, layout, rows, table.fold == fold, compute.seed)
        for fold, rows in enumerate(trains)
    ]

    real, normals = (table.codes[trains[0] & side] for side in (table.y, ~table.y))
    result: Result = {"rows": [], "fidelity": {}, "portraits": {}}
    for variant, pool in made.items():
        for fold, (exam, events) in enumerate(zip(exams, pool, strict=True)):
            names = {"fold": fold, "method": entrant.method, "variant": variant}
            result["rows"] += [
                names | row | {"synthetic_rows": len(events)} for row in exam.sit(events)
            ]
        if min(len(real), len(pool[0])) < FEWEST_ROWS:
            continue
        result["fidelity"][variant] = asdict(fidelity_in_first_fold(table, real, pool[0], layout))
        if with_pictures and (entrant.flow is None or variant in _PORTRAYED_FLOWS):
            shuffled = np.random.default_rng(0).permutation(real)
            pictures = portray(shuffled, normals, {variant: pool[0]}, layout, table.names)
            result["portraits"][variant] = pictures
    return result


def try_product(subject: Subject, compute: Compute, n_folds: int) -> Result:
    """rarecast's default classifier, on the same folds."""
    _, table = subject.rows.folded(compute.seed, n_folds)
    rows = []
    for fold in range(table.n_folds):
        model = product_model(subject, ~(tests := table.fold == fold), compute)
        risk = model.predict_proba(subject.rows.frame[tests])[:, 1]
        names = {
            "fold": fold,
            "method": "auto",
            "variant": "rarecast default",
            "classifier": "rarecast",
        }
        rows.append(names | measure(table.y[tests], risk, risk >= model.threshold_))
    return {"rows": rows, "fidelity": {}, "portraits": {}}


def _with_flags_as_categories(table: Coded) -> Coded:
    """The paper takes a column of two numbers, such as 0 and 1, as a category."""
    codes, is_category = np.array(table.codes), table.is_category.copy()
    for column in np.flatnonzero(~is_category):
        known = ~np.isnan(codes[:, column])
        values, level = np.unique(codes[known, column], return_inverse=True)
        if len(values) == 2:
            codes[known, column], is_category[column] = level, True
    return replace(table, codes=codes, is_category=is_category)


def _without_validation(table: Coded, fold: int, seed: int) -> np.ndarray:
    trains = table.fold != fold
    parts = assign_folds(table.y[trains], table.groups[trains], seed, _VALIDATION_PARTS)
    trains[trains] = parts != parts.max()
    if np.bincount(table.y[trains], minlength=2).min() < _FEWEST_EVENTS:
        raise TooFewEventsError(
            f"A fold has under {_FEWEST_EVENTS} rows of one class to learn from. Add rows."
        )
    return trains


def _generate(
    entrant: Entrant, table: Coded, layout: Layout, trains: list[np.ndarray], compute: Compute
) -> dict[str, Pool]:
    if entrant.method == "none":
        return {entrant.variant: [table.codes[:0]] * len(trains)}
    generator = GENERATORS[entrant.method].set(**dict(entrant.settings))
    orders = [(rows, synthetic_count(table.y[rows])) for rows in trains]
    tasks = [
        replace(task, validation=table.codes[table.y & (table.fold != fold) & ~trains[fold]])
        for fold, task in enumerate(
            tasks_for(generator, table.codes, table.y, layout, orders, compute.seed)
        )
    ]
    if entrant.flow is None:
        return {entrant.variant: generator.make(tasks, compute)}
    if entrant.flow.prior == "none":
        return {entrant.variant: flow_vae(tasks, compute, entrant.flow)}
    pools = at_each_depth(tasks, compute, entrant.flow)
    return {flow_variant(entrant.variant, *place): pool for place, pool in pools.items()}
