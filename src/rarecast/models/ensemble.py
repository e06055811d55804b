"""The hybrid ensemble: every member's fold models, blended and calibrated."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit

from rarecast.models.blend import Blend
from rarecast.models.boosting import DEEP, SHALLOW, Boosted, fit_boosted
from rarecast.models.features import Basis, FoldFeatures, View
from rarecast.models.folding import Coded, Folding
from rarecast.models.linear import Linear, fit_linear
from rarecast.models.member import Compute, Fold, held_out_logits
from rarecast.models.network import Network
from rarecast.models.network_training import fit_network
from rarecast.models.svm import KernelMachine, fit_svm

log = logging.getLogger(__name__)

AnyMember = Network | Boosted | KernelMachine | Linear
MEMBERS: dict[str, Callable[[list[Fold], Compute], AnyMember]] = {
    "network": fit_network,
    "xgboost_deep": partial(fit_boosted, settings=DEEP),
    "xgboost_shallow": partial(fit_boosted, settings=SHALLOW),
    "svm": fit_svm,
    "logistic": fit_linear,
}
_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Ensemble:
    basis: Basis
    features: list[FoldFeatures]
    members: dict[str, AnyMember]
    blend: Blend
    fold_blends: list[Blend]  # each fitted without its own fold's rows

    def risk(self, codes: np.ndarray) -> np.ndarray:
        """The calibrated probability of an event, from all fold models."""
        folds = range(len(self.features))
        logits = [
            np.mean([self._member_logits(base, fold) for fold in folds], axis=0)
            for base in self._chunks(codes)
        ]
        return expit(self.blend.logit(np.vstack(logits)))

    def fold_risk(self, codes: np.ndarray, fold_of_row: np.ndarray) -> np.ndarray:
        """Each row's probability from one fold's models and blend, which never saw that fold."""
        risk = np.empty(len(codes))
        for fold in np.unique(fold_of_row):
            rows = fold_of_row == fold
            logits = [self._member_logits(base, fold) for base in self._chunks(codes[rows])]
            risk[rows] = expit(self.fold_blends[fold].logit(np.vstack(logits)))
        return risk

    def _chunks(self, codes: np.ndarray) -> Iterator[View]:
        at_once = max(1000, _CELLS_AT_ONCE // codes.shape[1])
        for start in range(0, len(codes), at_once):
            yield self.basis.apply(codes[start : start + at_once])

    def _member_logits(self, base: View, fold: int) -> np.ndarray:
        view = self.features[fold].apply(base)
        return np.column_stack([member.logit(view, fold) for member in self.members.values()])


def fit_ensemble(
    table: Coded, synthetic: list[np.ndarray] | None, compute: Compute
) -> tuple[Ensemble, np.ndarray]:
    """The ensemble, and each row's cross-fitted risk."""
    folding = Folding.thinned(table, compute)
    folds = folding.folds if synthetic is None else folding.with_events(synthetic)

    # Members run side by side: small matrices gain more from that than from threads within one.
    within = replace(compute, threads=max(1, compute.threads // 4))

    def fit(name: str) -> tuple[AnyMember, np.ndarray]:
        member = MEMBERS[name](folds, within)
        log.info("fitted %s on %d folds", name, len(folds))
        return member, held_out_logits(member, folds)

    with ThreadPoolExecutor(compute.threads) as pool:
        members, columns = zip(*pool.map(fit, MEMBERS), strict=True)

    order = np.argsort(table.fold[folding.kept], kind="stable")
    rows, weight, logits = folding.kept[order], folding.weight[order], np.column_stack(columns)
    y, fold_of_row = table.y[rows], table.fold[rows]
    ensemble = Ensemble(
        folding.basis,
        folding.features,
        dict(zip(MEMBERS, members, strict=True)),
        Blend.fit(logits, y, weight),
        [
            Blend.fit(logits[others], y[others], weight[others])
            for others in (fold_of_row != fold for fold in range(table.n_folds))
        ],
    )

    risk = np.full(len(table.y), np.nan)
    for fold, blend in enumerate(ensemble.fold_blends):
        risk[rows[fold_of_row == fold]] = expit(blend.logit(logits[fold_of_row == fold]))
    thinned_out = np.isnan(risk)
    risk[thinned_out] = ensemble.fold_risk(table.codes[thinned_out], table.fold[thinned_out])
    return ensemble, risk
