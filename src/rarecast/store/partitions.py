"""Rows of different keys have nothing to do with one another, and are worked on apart."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

ROWS_AT_ONCE = 1_000_000


def by_key(known: ArrayLike, asking: ArrayLike) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Positions in both, for some of the keys at a time. A key of -1 is none."""
    keys = np.asarray(known), np.asarray(asking)
    count = 1 + sum(np.count_nonzero(key >= 0) for key in keys) // ROWS_AT_ONCE
    shares = [np.where(key >= 0, key % count, -1).astype(np.int16) for key in keys]
    for share in range(count):
        yield np.flatnonzero(shares[0] == share), np.flatnonzero(shares[1] == share)
