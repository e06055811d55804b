"""The hybrid ensemble: every member's fold models, blended and calibrated."""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from rarecast.models.blend import Blend
from rarecast.models.compute import Compute
from rarecast.models.design import FAMILIES, Design, Family
from rarecast.models.features import Basis
from rarecast.models.fold_features import FoldFeatures
from rarecast.models.folding import Coded, Folding
from rarecast.models.member import Fold, held_out_logits
from rarecast.models.portfolio import AnyMember, Fitter, family_of, portfolio

log = logging.getLogger(__name__)

_CELLS_AT_ONCE = 500_000
# Of a time budget; the rest is for blending, and for a member that cannot stop at once.
_MEMBERS_SHARE = 0.85
_SECONDS_TO_FINISH = 0.15


def in_chunks(rows: np.ndarray, n_columns: int) -> Iterator[np.ndarray]:
    """As many rows at a time as should be scored at once."""
    at_once = max(1000, _CELLS_AT_ONCE // max(n_columns, 50))
    return (rows[start : start + at_once] for start in range(0, len(rows), at_once))


@dataclass(frozen=True)
class Ensemble:
    basis: Basis
    features: list[FoldFeatures]
    members: dict[str, AnyMember]
    blend: Blend
    fold_blends: list[Blend]  # each fitted without its own fold's rows

    @property
    def member_weights(self) -> dict[str, float]:
        shares = self.blend.weights / self.blend.weights.sum()
        return dict(zip(self.members, shares.tolist(), strict=True))

    def risk(self, codes: np.ndarray, fold: int | None = None) -> np.ndarray:
        """The calibrated probability of an event: from all fold models, or from one fold's."""
        blend = self.blend if fold is None else self.fold_blends[fold]
        return expit(blend.logit(self.logits(codes, fold, blend.weights > 0)))

    def logits(
        self, codes: np.ndarray, fold: int | None, wanted: np.ndarray | bool = True
    ) -> np.ndarray:
        """A column for each member, which is 0 unless it is `wanted`."""
        folds = range(len(self.features)) if fold is None else [fold]
        members, base = list(self.members.values()), self.basis.apply(codes)
        logits = np.zeros((len(codes), len(members)))
        for k in folds:
            view = self.features[k].apply(codes, base)
            for place in np.flatnonzero(np.broadcast_to(wanted, len(members))):
                logits[:, place] += members[place].logit(view, k)
        return logits / len(folds)


def fit_ensemble(
    table: Coded, synthetic: dict[Family, list[np.ndarray]], design: Design, compute: Compute
) -> tuple[Ensemble, np.ndarray]:
    """The ensemble, and the cross-fitted risk of the rows that it did not thin out; else NaN."""
    folding = Folding.thinned(table, compute, generosity=2 if design.preset == "best" else 1)
    folds = dict.fromkeys(FAMILIES, folding.folds)
    folds |= {family: folding.with_events(events) for family, events in synthetic.items()}
    fitting = _Fitting(folds, len(table.y) / len(folding.kept) - 1, compute.share(_MEMBERS_SHARE))
    fitted = fitting.run(portfolio(design))

    order = np.argsort(table.fold[folding.kept], kind="stable")
    rows, weight = folding.kept[order], folding.weight[order]
    logits = np.column_stack([column for _, column in fitted.values()])
    y, fold_of_row = table.y[rows], table.fold[rows]
    blend, *fold_blends = compute.map(
        lambda used: Blend.fit(logits[used], y[used], weight[used]),
        [fold_of_row != fold for fold in range(-1, table.n_folds)],
    )

    risk = np.full(len(table.y), np.nan)
    for fold, own in enumerate(fold_blends):
        risk[rows[fold_of_row == fold]] = expit(own.logit(logits[fold_of_row == fold]))
    members = {name: member for name, (member, _) in fitted.items()}
    return Ensemble(folding.basis, folding.features, members, blend, fold_blends), risk


class _Fitting:
    """Fits members side by side, while there is time both to fit them and to score with them."""

    def __init__(
        self, folds: dict[Family, list[Fold]], thinned_per_kept: float, compute: Compute
    ) -> None:
        self._folds, self._thinned_per_kept, self._compute = folds, thinned_per_kept, compute
        # Seconds to keep in hand: each member adds what it will need for the thinned rows.
        self._owed = [_SECONDS_TO_FINISH]

    def run(self, rounds: list[dict[str, Fitter]]) -> dict[str, tuple[AnyMember, np.ndarray]]:
        """Each member that there was time for, with its held-out logits."""
        # The dearest first keeps all cores busy; the cheapest first gets most from a budget.
        step = 1 if self._compute.deadline == np.inf else -1
        jobs = [
            (name, fit, self._compute.seed + 1000 * number, number == 0 and name == list(one)[-1])
            for number, one in enumerate(rounds)
            for name, fit in list(one.items())[::step]
        ]
        done = self._compute.map(lambda job: self._fit(*job), jobs)
        by_name = {job[0]: result for job, result in zip(jobs, done, strict=True) if result}
        return {name: by_name[name] for one in rounds for name in one if name in by_name}

    def _fit(
        self, name: str, fit: Fitter, seed: int, is_last_resort: bool
    ) -> tuple[AnyMember, np.ndarray] | None:
        compute = replace(self._left(), seed=seed)
        if compute.is_late and not is_last_resort:
            return None
        folds = self._folds[family_of(name)]
        member = fit(folds, compute.share(0.6))
        started = time.monotonic()
        logits = held_out_logits(member, folds)
        owed = (time.monotonic() - started) * self._thinned_per_kept / self._compute.threads
        if owed > max(self._left().seconds_left, 0) and not is_last_resort:
            return None
        self._owed.append(owed)
        log.info("fitted %s on %d folds", name, len(folds))
        return member, logits

    def _left(self) -> Compute:
        return replace(self._compute, deadline=self._compute.deadline - sum(self._owed))
