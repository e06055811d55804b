"""How like real events synthetic ones are: the gate's verdict, and every other measure."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from rarecast.augment.gate import Gate, run_gate
from rarecast.augment.layout import Layout
from rarecast.augment.resemblance import Resemblance, measure_resemblance
from rarecast.augment.usefulness import Examiner, Usefulness
from rarecast.models.compute import Compute, one_thread_each
from rarecast.models.features import Basis
from rarecast.models.folding import Coded, Folding
from rarecast.tables.codec import Codec, Column, as_frame, as_text, kind_of, require_columns
from rarecast.tables.rules import read_rules
from rarecast.tables.splits import assign_folds, sample_classes

_ROWS_OF_A_CLASS = 5000


@dataclass(frozen=True)
class Fidelity(Usefulness, Resemblance, Gate):
    """docs/augmentation.md says what each measure is."""

    @classmethod
    def of(cls, gate: Gate, resemblance: Resemblance, usefulness: Usefulness) -> Self:
        return cls(**asdict(gate), **asdict(resemblance), **asdict(usefulness))


def check_fidelity(
    real: Any,
    synthetic: Any,
    *,
    normal: Any = None,
    rules: Iterable[str] | None = None,
    random_state: int | None = 0,
) -> Fidelity:
    """Compare synthetic events with the real ones that they came from.

    With `normal` rows, TSTR and plausibility are measured too. `rules` count toward validity.
    Passing is no claim of anonymity.
    """
    frames = [as_frame(rows) for rows in (real, synthetic, normal) if rows is not None]
    names = list(frames[0].columns)
    for frame in frames:
        require_columns(frame, names)
    codec = Codec(tuple(_column(name, [frame[name] for frame in frames]) for name in names))
    events, made, *normals = (codec.encode(frame, np.float64) for frame in frames)
    for codes in (events, made, *normals):
        # As in the classifier, whose members the measures use.
        codes[np.abs(codes) > np.finfo(np.float32).max] = np.nan
    layout = Layout.fit(np.vstack([events, made]), codec.is_category, read_rules(rules, codec))
    rng = np.random.default_rng(random_state)
    with one_thread_each():
        gate = run_gate(events, made, layout, names, rng)
        usefulness = Usefulness()
        if normals:
            usefulness = _usefulness(events, made, normals[0], codec, rng)
        return Fidelity.of(gate, measure_resemblance(events, made, layout), usefulness)


def _column(name: str, parts: list[pd.Series]) -> Column:
    """Of the real rows' kind, though the others, read back from a file, hold dates as text."""
    kind = kind_of(next((part for part in parts if part.notna().any()), parts[0]))
    if kind != "category":
        return Column(name, kind)
    return Column.fit(name, kind, pd.concat([as_text(part) for part in parts]))


def _usefulness(
    events: np.ndarray,
    made: np.ndarray,
    normals: np.ndarray,
    codec: Codec,
    rng: np.random.Generator,
) -> Usefulness:
    codes = np.vstack([events, normals])
    y, groups = np.arange(len(codes)) < len(events), np.arange(len(codes))
    table = Coded(codes, codec.is_category, y, groups, assign_folds(y, groups, 0), codec.names)
    examiner = Examiner(_folding(table, rng))
    shown = rng.permutation(made)[:_ROWS_OF_A_CLASS]
    return examiner.examine([shown] * table.n_folds, in_detail=True)


def _folding(table: Coded, rng: np.random.Generator) -> Folding:
    kept, weight = sample_classes(table.y, _ROWS_OF_A_CLASS, _ROWS_OF_A_CLASS, rng)
    basis = Basis.fit(table.codes, table.is_category)
    return Folding.of(table, basis, kept, weight, Compute("cpu", 1, 0), with_pairs=False)


def fidelity_in_first_fold(
    table: Coded, real: np.ndarray, made: np.ndarray, layout: Layout
) -> Fidelity:
    """Of events made from `real` ones outside that fold. TSTR is measured on the fold itself."""
    rng = np.random.default_rng(0)
    folding = _folding(table, rng)
    examiner = Examiner(replace(folding, folds=folding.folds[:1]))
    return Fidelity.of(
        run_gate(real, made, layout, table.names, rng),
        measure_resemblance(real, made[: len(real)], layout),
        examiner.examine([made[:_ROWS_OF_A_CLASS]], in_detail=True),
    )
