"""The rows on which the ensemble study tests: a random fifth, the latest, or one site's."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from sklearn.feature_selection import f_classif

from rarecast.errors import TooFewEventsError
from rarecast.models.features import Columns
from rarecast.models.folding import Coded
from rarecast.studies.subjects import Subject
from rarecast.tables.splits import forward_holdout

_FEWEST_EVENTS = 5


@dataclass(frozen=True)
class Holdout:
    kind: Literal["random", "time", "site"] = "random"
    site: str = ""

    def of(self, subject: Subject, seed: int) -> tuple[Coded, np.ndarray, np.ndarray]:
        """The table, the rows to learn from, and those to test on. A random test is fold 0."""
        rows = subject.rows
        _, table = rows.folded(seed)
        if rows.entities is not None:
            # Groups are dealt out by size, so fold 0 would have the largest entity for every seed.
            table = replace(table, fold=(table.fold + seed) % table.n_folds)
        tests = table.fold == 0
        if self.kind == "time" and rows.time is not None:
            tests = forward_holdout(rows.time, rows.y)
        if self.kind == "site" and subject.sites is not None:
            tests = (subject.sites == self.site).to_numpy(dtype=bool, na_value=False)
        # An entity lives on through time, but one seen at two sites would give the test away.
        learns = ~tests if self.kind == "time" else ~np.isin(rows.groups, rows.groups[tests])
        for side, fewest, own in (("test", 1, tests), ("training", _FEWEST_EVENTS, learns)):
            if (counts := np.bincount(rows.y[own], minlength=2)).min() < fewest:
                raise TooFewEventsError(
                    f"The {side} rows hold {counts[1]} events and {counts[0]} normal rows, and "
                    f"need at least {fewest} of each."
                )
        return table, learns, tests


def holdouts_beyond_random(subject: Subject) -> list[Holdout]:
    sites = [] if subject.sites is None else sorted(subject.sites.dropna().unique())
    return [Holdout("time")] * (subject.rows.time is not None) + [Holdout("site", s) for s in sites]


def pruned(table: Coded, learns: np.ndarray, most: int) -> Coded:
    """The columns with the highest ANOVA F in these rows, of the half filled if any are."""
    if table.codes.shape[1] <= most:
        return table
    columns = Columns.fit(table.codes[learns], table.is_category)
    values = np.ma.masked_invalid(columns.apply(table.codes[learns]).astype(float))
    owners = np.r_[columns.numbers, columns.indicators[:, 0], columns.wide]
    varies = values.std(axis=0).filled(0) > 0
    is_filled = varies & (values.count(axis=0) >= len(values) / 2)
    usable = is_filled if is_filled.any() else varies
    centred = (values - values.mean(axis=0)).filled(0)[:, usable]
    strength = np.zeros(table.codes.shape[1])
    if usable.any():
        np.maximum.at(strength, owners[usable], f_classif(centred, table.y[learns])[0])
    kept = np.sort(np.argsort(-strength, kind="stable")[:most])
    names = [table.names[column] for column in kept]
    return replace(
        table, codes=table.codes[:, kept], is_category=table.is_category[kept], names=names
    )
