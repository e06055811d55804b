"""The generators for use on their own: frames in, frames out."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from rarecast.augment.fidelity import FEWEST_ROWS, judge_fidelity
from rarecast.augment.generators import GENERATORS, generate, require_method
from rarecast.augment.space import Layout
from rarecast.errors import SettingsError
from rarecast.models.compute import Compute, one_thread_each
from rarecast.tables.codec import Codec, as_frame
from rarecast.tables.labels import binary_labels, rarer_class


def synthesize(
    X: Any,
    y: Any,
    n_rows: int = 500,
    *,
    method: str = "auto",
    device: str = "auto",
    random_state: int | None = None,
) -> pd.DataFrame:
    """New rows of the rarer class, with `X`'s columns and types.

    `method="auto"` uses the VAE if its rows pass the fidelity gate, and SMOTE otherwise.
    """
    require_method("method", method, "auto")
    if n_rows < 1:
        raise SettingsError(f"n_rows must be at least 1; got {n_rows}.")
    frame = as_frame(X)
    _, is_second = binary_labels(y, len(frame))
    is_event = is_second == rarer_class(is_second)
    codec = Codec.fit(frame)
    codes = codec.encode(frame, np.float64)
    layout = Layout.fit(codes, codec.is_category)
    compute = Compute.of(device, 1, random_state)

    def make(name: str) -> np.ndarray:
        order = (np.ones(len(frame), dtype=bool), max(n_rows, FEWEST_ROWS))
        with one_thread_each():
            return generate(name, codes, is_event, layout, [order], compute)[0]

    if method != "auto":
        made = make(method)
    elif is_event.sum() < GENERATORS["vae"].fewest_events:
        made = make("smote")
    else:
        made = make("vae")
        rng = np.random.default_rng(compute.seed)
        if not judge_fidelity(codes[is_event], made, codec.is_category, None, rng).passed:
            made = make("smote")
    return codec.decode(made[:n_rows], frame).set_axis(pd.DataFrame(X).columns, axis=1)


class VAESampler(BaseEstimator):
    """Over-sample the rarer class with the ensemble paper's VAE, as imbalanced-learn samplers do.

    Parameters
    ----------
    sampling_strategy : "auto" or float
        The wanted ratio of events to normal rows; "auto" is 1.
    device : "auto", "cpu" or "cuda"
    random_state : int or None
    """

    def __init__(
        self,
        *,
        sampling_strategy: str | float = "auto",
        device: str = "auto",
        random_state: int | None = None,
    ) -> None:
        self.sampling_strategy = sampling_strategy
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Work out how many rows of which class to add."""
        ratio = 1.0 if self.sampling_strategy == "auto" else self.sampling_strategy
        if isinstance(ratio, str) or not 0 < ratio <= 1:
            raise SettingsError(f"sampling_strategy must be 'auto' or in (0, 1]; got {ratio!r}.")
        classes, is_second = binary_labels(y, len(X))
        events, normals = sorted(np.bincount(is_second))
        self.sampling_strategy_ = {
            classes[rarer_class(is_second)]: max(0, round(ratio * normals) - int(events))
        }
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """`X` and `y`, followed by the synthetic events."""
        ((label, n_rows),) = self.fit(X, y).sampling_strategy_.items()
        if not n_rows:
            return X, y
        rows = synthesize(
            X, y, n_rows, method="vae", device=self.device, random_state=self.random_state
        )
        grown = pd.concat([pd.DataFrame(X), rows], ignore_index=True)
        labels = np.append(np.asarray(y), np.full(n_rows, label))
        if isinstance(y, pd.Series):
            labels = pd.Series(labels, name=y.name, dtype=y.dtype)
        return grown if isinstance(X, pd.DataFrame) else grown.to_numpy(), labels
