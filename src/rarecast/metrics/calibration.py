"""Does a risk of 10% mean one event in ten?"""

import numpy as np
from scipy.stats import beta, gamma

_MOST_BINS = 8
_EVENTS_IN_A_BIN = 8


def reliability(y: np.ndarray, risk: np.ndarray) -> list[dict[str, float]]:
    """Bins from low to high risk. Each expects as many events; equal sizes would hide them."""
    order = np.argsort(risk, kind="stable")
    y, risk = y[order], risk[order]
    count = int(np.clip(y.sum() // _EVENTS_IN_A_BIN, 2, _MOST_BINS))
    bins = np.minimum(np.cumsum(risk) / max(risk.sum(), 1e-12) * count, count - 1).astype(int)
    rows, events, expected = (np.bincount(bins, weights) for weights in (None, y, risk))
    return [
        {
            "rows": int(n),
            "predicted": float(total / n),
            "observed": float(k / n),
            "low": float(beta.ppf(0.025, k + 0.5, n - k + 0.5)) if k else 0.0,
            "high": float(beta.ppf(0.975, k + 0.5, n - k + 0.5)) if k < n else 1.0,
        }
        for n, k, total in zip(rows, events, expected, strict=True)
        if n
    ]


def surely_off_by(y: np.ndarray, risk: np.ndarray) -> float:
    """The factor by which predicted and observed events differ beyond doubt; 1 if they may agree.

    It is the worse of all rows, and of the riskiest ones that hold half of the predicted events.
    """
    order = np.argsort(-risk)
    riskiest = order[: 1 + np.searchsorted(np.cumsum(risk[order]), risk.sum() / 2)]
    factors = [1.0]
    for rows in (order, riskiest):
        found, expected = y[rows].sum(), max(risk[rows].sum(), 1e-9)
        fewest, most = gamma.ppf(0.005, found) if found else 0, gamma.ppf(0.995, found + 1)
        factors += [fewest / expected, expected / most]
    return float(max(factors))
