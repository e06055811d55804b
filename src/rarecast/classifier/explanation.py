"""Why a row scores as it does: each column's share of its log-odds over a typical normal row's.

A share is the mean of two trials of the whole model: the row with that column made typical, and the
typical row with that column's value. Up to interactions of two columns, that is the Shapley value.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logit

from rarecast.classifier.training import Model
from rarecast.models.compute import Compute, one_thread_each

REASONS = 3
_MOST_TRIED, _SHORTLIST = 40, 16
_CELLS_AT_ONCE = 300_000
# In log-odds, and against the main reason. Less is not worth a reader's time.
_SMALLEST, _SMALLEST_SHARE = 0.05, 0.1


@dataclass(frozen=True)
class Explainer:
    model: Model
    typical: np.ndarray
    compute: Compute
    fold: int | None = None  # for rows that the model has learned from

    def shares(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A column for each of the model's. In a wide table, a row's unimportant ones are 0."""
        codes, names = self.model.encoder.encode(frame), list(self.model.encoder.names)
        owner = pd.Index(names).get_indexer(self.model.encoder.sources)
        at_once = max(1, _CELLS_AT_ONCE // (codes.shape[1] * 2 * min(len(names), _MOST_TRIED)))
        chunks = [codes[start : start + at_once] for start in range(0, len(codes), at_once)]
        with one_thread_each():
            found = self.compute.map(lambda rows: self._shares(rows, owner), chunks)
        return pd.DataFrame(np.vstack([np.empty((0, len(names))), *found]), frame.index, names)

    def reasons(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`reason_1` to `reason_3` name columns, and `explanation` says what is up with them."""
        shares, codes = self.shares(frame), self.model.encoder.encode(frame)
        found = []
        for row, own in enumerate(shares.to_numpy()):
            best = np.argsort(-own, kind="stable")[:REASONS]
            best = best[own[best] >= max(_SMALLEST, _SMALLEST_SHARE * own[best[0]])]
            names = list(shares.columns[best])
            words = [
                f"{name} {self._state(name, frame[name].iloc[row], codes[row])} ({share:+.1f})"
                for name, share in zip(names, own[best], strict=True)
            ]
            found.append([*names, *[None] * (REASONS - len(names)), "; ".join(words) or None])
        headings = [*(f"reason_{n}" for n in range(1, REASONS + 1)), "explanation"]
        return pd.DataFrame(found, frame.index, headings, dtype="str")

    def _state(self, name: str, value: object, codes: np.ndarray) -> str:
        place = self.model.encoder.sources.index(name)
        if name in self.model.encoder.dates and not pd.isna(value):
            return f"is {pd.Timestamp(value):%a %Y-%m-%d %H:%M}"
        if np.isnan(codes[place]):
            return "is missing"
        if self.model.encoder.codec.columns[place].kind == "category":
            return f"is {value}"
        if np.isnan(usual := self.typical[place]):
            return f"is {_number(codes[place])}, where it is usually missing"
        side = "high" if codes[place] > usual else "low"
        return f"is {side}: {_number(codes[place])} against {_number(usual)}"

    def _shares(self, codes: np.ndarray, owner: np.ndarray) -> np.ndarray:
        width = owner.max() + 1
        tried = np.tile(np.arange(width), (len(codes), 1))
        if width > _MOST_TRIED:
            tried = self._shortlist(codes, owner)
        chosen = tried[:, :, None] == owner
        nothing = np.zeros((len(codes), 1, len(owner)), dtype=bool)
        without = self._log_odds(codes, np.concatenate([~nothing, ~chosen], axis=1))
        alone = self._log_odds(codes, np.concatenate([nothing, chosen], axis=1))
        shares = np.zeros((len(codes), width))
        means = (without[:, :1] - without[:, 1:] + alone[:, 1:] - alone[:, :1]) / 2
        np.put_along_axis(shares, tried, means, axis=1)
        return shares

    def _shortlist(self, codes: np.ndarray, owner: np.ndarray) -> np.ndarray:
        """Columns are laid in a grid. One that matters shows in both its line and its file."""
        columns = np.arange(owner.max() + 1)
        side = math.ceil(math.sqrt(len(columns)))
        line, file = columns // side, side + columns % side
        groups = np.arange(2 * side)[:, None]
        kept = ~((line[owner] == groups) | (file[owner] == groups))
        trials = np.concatenate([np.ones((1, len(owner)), dtype=bool), kept])
        scores = self._log_odds(codes, np.broadcast_to(trials, (len(codes), *trials.shape)))
        lost = scores[:, :1] - scores[:, 1:]
        return np.argsort(-np.minimum(lost[:, line], lost[:, file]), axis=1)[:, :_SHORTLIST]

    def _log_odds(self, codes: np.ndarray, own: np.ndarray) -> np.ndarray:
        """`own` is (rows, trials, codes): where a trial keeps the row's value."""
        trials = np.where(own, codes[:, None], self.typical).reshape(-1, codes.shape[1])
        # Most trials repeat another: a value may be the typical one, or that of another row.
        as_bytes = trials.view(f"V{trials[0].nbytes}").ravel()
        _, distinct, place = np.unique(as_bytes, return_index=True, return_inverse=True)
        risk = self.model.scorer.risk(trials[distinct], self.fold)[place]
        return np.asarray(logit(risk.clip(1e-12, 1 - 1e-12))).reshape(own.shape[:2])


def _number(value: float) -> str:
    """Four digits, but an amount is written out rather than as 1.235e+04."""
    return f"{value:.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.4g}"
