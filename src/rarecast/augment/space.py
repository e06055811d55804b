"""The continuous spaces in which generators work, and the way back to valid rows.

A point is a row's numbers, then its missing flags, then its one-hot categories.
"""

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.preprocessing import QuantileTransformer

from rarecast.augment.layout import Layout, slot_of

ROWS_AT_ONCE = 20_000
_QUANTILES = 250


class Space:
    """Numbers are standardised on `rows`. Levels and gaps come back as often as in `rows`."""

    def __init__(self, layout: Layout, rows: np.ndarray) -> None:
        self.layout = layout
        self._rows = rows
        self._numbers = rows[:, layout.numbers].astype(float)
        known = np.ma.masked_invalid(self._numbers)
        # Dividing by a power of two is exact, and keeps the squares of huge values finite.
        unit = np.ldexp(0.5, np.frexp(np.abs(known).max(axis=0).filled(1))[1].clip(1))
        scaled = np.ma.masked_invalid(self._numbers / unit)
        centre, spread = (unit * f(axis=0).filled(0) for f in (scaled.mean, scaled.std))
        self._centre, self._scale = centre, np.where(spread > 0, spread, 1)

    def encode(self, codes: np.ndarray) -> np.ndarray:
        layout = self.layout
        numbers = codes[:, layout.numbers].astype(float)
        one_hots = [
            slot_of(codes[:, [column]]) == np.arange(slots)
            for column, slots in zip(layout.categories, layout.slots, strict=True)
        ]
        scores = np.nan_to_num(self._scores(numbers)).clip(-1e4, 1e4)
        return np.hstack([scores, np.isnan(numbers[:, layout.flagged]), *one_hots], dtype="f4")

    def decode(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Codes that stay whole, in range and among the levels of the rows."""
        layout = self.layout
        widths = [len(layout.numbers), len(layout.flagged), *layout.slots]
        scores, flags, *one_hots = np.split(points.astype(float), np.cumsum(widths)[:-1], axis=1)
        codes = np.empty((len(points), self._rows.shape[1]), dtype=self._rows.dtype)

        is_missing = np.zeros((len(points), len(layout.flagged) + 1), dtype=bool)
        for flag, number in enumerate(layout.flagged):
            real = np.isnan(self._numbers[:, number]).astype(int)
            either = np.column_stack([1 - flags[:, flag], flags[:, flag]])
            is_missing[:, flag] = self._choose(either, real, rng)
        scores[is_missing[:, layout.flag_of_number]] = np.nan
        codes[:, layout.numbers] = layout.tidy(self._values(scores, rng), self._numbers)

        for column, one_hot in zip(layout.categories, one_hots, strict=True):
            levels = self._rows[:, column]
            chosen = self._choose(one_hot, real := slot_of(levels), rng)
            for slot in np.unique(chosen):
                wanted = chosen == slot
                codes[wanted, column] = rng.choice(levels[real == slot], wanted.sum())
        return codes

    def _scores(self, numbers: np.ndarray) -> np.ndarray:
        return (numbers - self._centre) / self._scale

    def _values(self, scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return scores * self._scale + self._centre

    def _choose(self, scores: np.ndarray, real: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """From the rarest up, each option takes its share of the rows that lean to it most.

        Giving each row its likeliest option would lose the rare ones.
        """
        counts = np.bincount(real)
        options = np.argsort(counts, kind="stable")
        ends = (np.cumsum(counts[options]) * len(scores) / len(real) + rng.random()).astype(int)
        chosen, free = np.empty(len(scores), dtype=int), rng.permutation(len(scores))
        for option, quota in zip(options, np.diff(ends, prepend=0), strict=True):
            free = free[np.argsort(-scores[free, option], kind="stable")]
            chosen[free[:quota]], free = option, free[quota:]
        return chosen


class CopulaSpace(Space):
    """Only the order of a decoded column counts: its values follow the rows' own distribution."""

    def __init__(self, layout: Layout, rows: np.ndarray) -> None:
        super().__init__(layout, rows)
        self._known = [np.sort(real[~np.isnan(real)]) for real in self._numbers.T]

    def _scores(self, numbers: np.ndarray) -> np.ndarray:
        # Ranks alone would hide the gaps between clusters, and values alone are ruled by outliers.
        normal = np.zeros(numbers.shape)
        for index, known in enumerate(self._known):
            places = sum(np.searchsorted(known, numbers[:, index], s) for s in ("left", "right"))
            normal[:, index] = ndtri((places / 2 + 0.5) / (len(known) + 1))
        return (normal + super()._scores(numbers)) / 2

    def _values(self, scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        values = np.full(scores.shape, np.nan)
        for index, known in enumerate(self._known):
            present = ~np.isnan(scores[:, index])
            if known.size:
                ranks = rankdata(scores[present, index], "ordinal")
                shares = (ranks - rng.random(len(ranks))) / max(len(ranks), 1)
                values[present, index] = _smooth_quantiles(known, shares)
        return values


def _smooth_quantiles(known: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """A sample's quantiles without its accidents: spikes stay, and the rest is smoothed."""
    values = known[(shares * len(known)).astype(int).clip(max=len(known) - 1)]
    distinct, counts = np.unique(known, return_counts=True)
    spikes = distinct[counts >= max(5, 0.06 * len(known))]
    if len(distinct) - len(spikes) < 5:
        return values
    is_spread, to_smooth = ~np.isin(known, spikes), ~np.isin(values, spikes)
    count = int(is_spread.sum())
    picked = np.linspace(0, count - 1, min(count, _QUANTILES)).round().astype(int)
    spread, places = known[is_spread][picked], (picked + 0.5) / count
    # On the arcsine scale, every quantile has the same standard error: that is the bandwidth.
    angle = 2 * np.sqrt(count) * np.arcsin(np.sqrt(places))
    kernel = np.exp(-0.5 * (angle[:, None] - angle) ** 2)
    smoothed = np.r_[spread[0], kernel @ spread / kernel.sum(axis=1), spread[-1]]
    among_spread = np.interp(
        shares[to_smooth], np.linspace(0, 1, len(known) + 1), np.r_[0, is_spread.cumsum()]
    )
    values[to_smooth] = np.interp(among_spread / count, np.r_[0, places, 1], smoothed)
    return values


class LikeliestSpace(Space):
    """Each row gets its likeliest level, so the levels' shares are the generator's own."""

    def _choose(self, scores: np.ndarray, real: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        present = np.unique(real)
        return present[scores[:, present].argmax(axis=1)]


class AuthorsSpace(LikeliestSpace):
    """As IFC-HFlowVAE's authors have it: numbers are normal quantiles of both classes."""

    def __init__(self, layout: Layout, rows: np.ndarray, normals: np.ndarray) -> None:
        super().__init__(layout, rows)
        both = np.vstack([self._numbers, normals[:, layout.numbers]])
        both[:, np.isnan(both).all(axis=0)] = 0
        self._quantiles = QuantileTransformer(
            n_quantiles=min(len(both), 1000), output_distribution="normal", subsample=None
        )
        if both.size:
            self._quantiles.fit(both)

    def _scores(self, numbers: np.ndarray) -> np.ndarray:
        return self._quantiles.transform(numbers) if numbers.size else numbers

    def _values(self, scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self._quantiles.inverse_transform(scores) if scores.size else scores
