"""Synthetic events on their own: frames in, frames out."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from rarecast.augment.gate import run_gate
from rarecast.augment.generators import GENERATORS, Generator, generate, require_method
from rarecast.augment.layout import Layout
from rarecast.errors import SettingsError
from rarecast.models.compute import Compute, one_thread_each
from rarecast.tables.codec import Codec, as_frame
from rarecast.tables.labels import binary_labels, event_position
from rarecast.tables.rules import read_rules

log = logging.getLogger(__name__)

MOST_CELLS = 100_000_000  # each common level of a category counts as a cell
# Tried in turn by "auto". The first is the more like real events, and the second the less near.
_PREFERRED = ("copula", "flow_vae")
_ROWS_GATED = 100


def synthesize(
    X: Any,
    y: Any,
    n_rows: int = 500,
    *,
    method: str = "auto",
    positive: Any = None,
    rules: Iterable[str] | None = None,
    device: str = "auto",
    random_state: Any = None,
) -> pd.DataFrame:
    """New events, with `X`'s columns and types. `attrs["method"]` names their generator.

    `method="auto"` takes the first of "copula" and "flow_vae" whose rows pass the fidelity gate,
    and otherwise "smote". The event is `positive`: by default 1 or True where the labels are
    such, and else the rarer class. `rules` are comparisons such as "discharge >= admission".
    """
    require_method("method", method, "auto")
    classes, is_second = binary_labels(y, len(frame := pd.DataFrame(X)))
    is_event = is_second == event_position(classes, is_second, positive)
    compute = Compute.of(device, 1, random_state)
    return synthetic_rows(frame, is_event, n_rows, GENERATORS.get(method), rules, compute)


def synthetic_rows(
    rows: pd.DataFrame,
    is_event: np.ndarray,
    n_rows: int,
    generator: Generator | None,
    rules: Iterable[str] | None,
    compute: Compute,
) -> pd.DataFrame:
    """With no `generator`, the gate chooses."""
    frame = as_frame(rows)
    codec = Codec.fit(frame)
    codes = codec.encode(frame, np.float64)
    layout = Layout.fit(codes, codec.is_category, read_rules(rules, codec))
    most = MOST_CELLS // max(len(layout.numbers) + int(layout.slots.sum()), 20)
    if not (isinstance(n_rows, int | np.integer) and 1 <= n_rows <= most):
        raise SettingsError(f"The rows to make must number from 1 to {most:,}; got {n_rows!r}.")

    def make(generator: Generator, count: int) -> np.ndarray:
        order = (np.ones(len(frame), dtype=bool), count)
        return generate(generator, codes, is_event, layout, [order], compute)[0]

    def first_to_pass() -> tuple[Generator, np.ndarray]:
        for preferred in (GENERATORS[name] for name in _PREFERRED):
            if is_event.sum() >= preferred.fewest_events:
                made, rng = make(preferred, max(n_rows, _ROWS_GATED)), np.random.default_rng(0)
                gate = run_gate(codes[is_event], made, layout, list(frame.columns), rng)
                if gate.passed:
                    return preferred, made
                log.info("%s failed the gate: %s.", preferred.name, "; ".join(gate.reasons))
        return GENERATORS["smote"], make(GENERATORS["smote"], n_rows)

    with one_thread_each():
        generator, made = (generator, make(generator, n_rows)) if generator else first_to_pass()
    events = codec.decode(made[:n_rows], frame).set_axis(rows.columns, axis=1)
    events.attrs["method"] = generator.name
    return events
