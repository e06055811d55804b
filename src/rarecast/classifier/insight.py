"""What a report says beyond the main figure: a simple baseline, the members and the columns."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from rarecast.classifier.explanation import Explainer
from rarecast.classifier.preparation import Labelled
from rarecast.classifier.training import HeldOut
from rarecast.metrics.ranking import auprc
from rarecast.metrics.resampling import auprc_draws, interval
from rarecast.models.blend import LEAST_WEIGHT
from rarecast.models.compute import Compute, one_thread_each
from rarecast.models.ensemble import Ensemble, in_chunks
from rarecast.models.features import Basis
from rarecast.tables.splits import UNSEEN, sample_classes

_ROWS_EXPLAINED = 100
_COLUMNS_LISTED = 40
_MOST_BASELINE_CELLS = 1_500_000
_MOST_ROWS = 20_000


def logistic_baseline(rows: Labelled, held_out: HeldOut, compute: Compute) -> dict[str, object]:
    """A ridge logistic model of the same columns, judged on the same rows."""
    judged, forward = ~np.isnan(held_out.risk), held_out.method == "forward"
    codes = held_out.judge.encoder.encode(rows.frame)
    basis = Basis.fit(codes, held_out.judge.encoder.codec.is_category)
    folds = judged.astype(int) - 1 if forward else held_out.fold
    risk = np.zeros(len(rows.y))

    def score(fold: int) -> None:
        allowed = np.flatnonzero(folds != fold)
        if forward:
            allowed = allowed[rows.time[allowed] < rows.time[judged].min()]  # type: ignore[index]
        most = max(1000, _MOST_BASELINE_CELLS // codes.shape[1] // 2)
        kept, weight = sample_classes(rows.y[allowed], most, most, np.random.default_rng(0))
        dense = basis.apply(codes[allowed[kept]]).dense
        # Wide tables need the stronger penalty; this one suits any width.
        model = LogisticRegression(C=min(1, 10 / dense.shape[1]), max_iter=300, tol=1e-3)
        model.fit(dense, rows.y[allowed[kept]], weight)
        for chunk in in_chunks(np.flatnonzero(judged & (folds == fold)), codes.shape[1]):
            risk[chunk] = model.predict_proba(basis.apply(codes[chunk]).dense)[:, 1]

    with one_thread_each():
        compute.map(score, np.unique(folds[judged]))
    y, pair = rows.y[judged], [held_out.risk[judged], risk[judged]]
    ours, theirs = auprc_draws(y, pair, held_out.groups[judged])
    return {"auprc": auprc(y, pair[1]), "gain_interval": interval(ours - theirs)}


def member_worth(
    rows: Labelled, held_out: HeldOut, compute: Compute
) -> dict[str, dict[str, float]]:
    """Each member's held-out AUPRC alone, and what the blend's would lose without it."""
    ensemble = held_out.judge.scorer
    if not isinstance(ensemble, Ensemble) or len(ensemble.members) < 2:
        return {}
    chosen, weight = _riskiest_and_some(held_out)
    codes, folds = (
        held_out.judge.encoder.encode(rows.frame.iloc[chosen]),
        held_out.judge_fold[chosen],
    )
    terms = np.empty((len(chosen), len(ensemble.members)))
    weights, intercept = np.empty_like(terms), np.empty(len(chosen))

    def score(chunk: np.ndarray) -> None:
        fold = None if folds[chunk[0]] == UNSEEN else int(folds[chunk[0]])
        blend = ensemble.blend if fold is None else ensemble.fold_blends[fold]
        terms[chunk] = ensemble.logits(codes[chunk], fold) * blend.slopes
        # Without the only member that has any weight, the others count alike.
        weights[chunk], intercept[chunk] = blend.weights.clip(LEAST_WEIGHT), blend.intercept

    chunks = [
        c for k in np.unique(folds) for c in in_chunks(np.flatnonzero(folds == k), codes.shape[1])
    ]
    with one_thread_each():
        compute.map(score, chunks)

    def figure(used: np.ndarray) -> float:
        scale = weights.sum(axis=1) / weights[:, used].sum(axis=1)
        return auprc(
            rows.y[chosen], (terms * weights)[:, used].sum(axis=1) * scale + intercept, weight
        )

    everyone = np.arange(terms.shape[1])
    whole = figure(everyone)
    return {
        name: {
            "alone": auprc(rows.y[chosen], terms[:, place], weight),
            "loss_without": whole - figure(everyone != place),
        }
        for place, name in enumerate(ensemble.members)
    }


def _riskiest_and_some(held_out: HeldOut) -> tuple[np.ndarray, np.ndarray]:
    """AUPRC turns on the events and the top of the list. A weighted sample stands for the rest."""
    judged = np.flatnonzero(~np.isnan(held_out.risk))
    risk = held_out.risk[judged]
    whole = held_out.y[judged] | (risk >= np.sort(risk)[-min(_MOST_ROWS, len(risk))])
    kept, weight = sample_classes(whole, len(judged), _MOST_ROWS, np.random.default_rng(0))
    return judged[kept], weight


def column_importance(rows: Labelled, explainer: Explainer) -> dict[str, float]:
    """The mean log-odds that each column adds to an event's score, largest first."""
    events = np.random.default_rng(0).permutation(np.flatnonzero(rows.y))[:_ROWS_EXPLAINED]
    added: pd.Series = explainer.shares(rows.frame.iloc[events]).clip(lower=0).mean()
    return dict(added[added > 0].nlargest(_COLUMNS_LISTED).round(4).items())
