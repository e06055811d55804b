"""Tries synthetic events on quick stand-ins for the members, on the ensemble's own folds."""

from dataclasses import dataclass, replace

import numpy as np

from rarecast.augment.usefulness import fit_quick_trees
from rarecast.metrics.ranking import auprc
from rarecast.metrics.resampling import auprc_draws
from rarecast.models.compute import Compute
from rarecast.models.design import FAMILIES, Family
from rarecast.models.features import Basis
from rarecast.models.folding import Coded, Folding
from rarecast.models.member import Fold, Member
from rarecast.models.svm import fit_svm
from rarecast.tables.splits import sample_classes

SMALLEST_GAIN = 0.005
STANDARD_ERRORS = 2.0
_TRAINED_ON = (1000, 2500)  # most events and normal rows
_JUDGED_ON = (2000, 6000)


@dataclass(frozen=True)
class Trial:
    family: Family
    amount: int
    gain: float
    noise: float  # the gain's standard error
    wins: bool

    def exceeds(self, standard_errors: float) -> bool:
        return self.gain >= max(SMALLEST_GAIN, standard_errors * self.noise)


class Screen:
    def __init__(self, table: Coded, compute: Compute) -> None:
        # Too little work here to pay for a trip to the GPU.
        self._compute = replace(compute, device="cpu", deadline=np.inf)
        rng = np.random.default_rng(compute.seed)
        judged, _ = sample_classes(table.y, *_JUDGED_ON, rng)
        judged = judged[np.argsort(table.fold[judged], kind="stable")]
        self._y, self._groups, self._fold = (v[judged] for v in (table.y, table.groups, table.fold))

        basis = Basis.fit(table.codes, table.is_category)
        kept, weight = sample_classes(table.y, *_TRAINED_ON, rng)
        self.folding = Folding.of(table, basis, kept, weight, compute, with_pairs=False)
        self._views = [
            self.folding.view(table.codes[judged[self._fold == fold]], fold)
            for fold in range(table.n_folds)
        ]
        plain = compute.map(lambda family: self._scores(family, self.folding.folds), FAMILIES)
        self._plain = dict(zip(FAMILIES, plain, strict=True))

    def trial(self, family: Family, amount: int, synthetic: list[np.ndarray]) -> Trial:
        scores = self._scores(family, self.folding.with_events(synthetic))

        def on(rows: np.ndarray) -> Trial:
            y, pair = self._y[rows], [scores[rows], self._plain[family][rows]]
            gain, noise = auprc(y, pair[0]) - auprc(y, pair[1]), np.inf
            if gain >= SMALLEST_GAIN:
                augmented, plain = auprc_draws(y, pair, self._groups[rows], n_draws=200)
                noise = float(np.std(augmented - plain))
            return Trial(family, amount, gain, noise, wins=False)

        # Winning with each fold left out in turn means that no fold's held-out scores rest on a
        # choice that needed that fold's labels.
        wins = all(on(self._fold != k).exceeds(STANDARD_ERRORS) for k in np.unique(self._fold))
        return replace(on(self._fold >= 0), wins=wins)

    def _scores(self, family: Family, folds: list[Fold]) -> np.ndarray:
        model: Member = (fit_quick_trees if family == "trees" else fit_svm)(folds, self._compute)
        return np.concatenate([model.logit(view, fold) for fold, view in enumerate(self._views)])
