"""What a generator is asked to do."""

from dataclasses import dataclass

import numpy as np

from rarecast.augment.layout import Layout
from rarecast.errors import DataError


class IneligibleError(DataError):
    """This generator cannot run on these rows; others may."""


@dataclass(frozen=True)
class Task:
    """One fold's training rows, as codes. A generator answers with `n_rows` more events."""

    layout: Layout
    events: np.ndarray
    normals: np.ndarray
    n_rows: int
    rng: np.random.Generator
    validation: np.ndarray | None = None  # other events, to stop on; else some of these are held
