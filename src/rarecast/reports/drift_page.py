"""Evidently's page for an alert. Its tests are our own verdicts, so the two cannot disagree."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from evidently import DataDefinition, Dataset, Report
from evidently.legacy.calculations.stattests import StatTest, register_stattest
from evidently.legacy.core import ColumnType
from evidently.presets import DataDriftPreset

from rarecast.drift.detection import SMALLEST_EFFECT, Drift, Finding
from rarecast.errors import counted
from rarecast.files import write_text
from rarecast.tables.codec import kind_of

# Evidently's cost and page size grow with every column and row that it draws.
_MOST_COLUMNS = 20
_MOST_ROWS = 2000
# A rarer level could be one person's.
_FEWEST_IN_A_LEVEL = 5
_MOST_LEVELS = 20


def write_drift_page(
    path: Path, reference: pd.DataFrame, batch: pd.DataFrame, drift: Drift, heading: str = ""
) -> None:
    """Draws the columns that drifted most."""
    drawn: dict[str, tuple[pd.Series, pd.Series]] = {}
    findings: dict[str, Finding] = {}
    for finding in drift.findings[: min(_MOST_COLUMNS, len(drift.columns) or 5)]:
        pair = [
            rows[finding.column].iloc[:: 1 + len(rows) // _MOST_ROWS] for rows in (reference, batch)
        ]
        name = _plain(
            finding.column if finding.change == "shifted" else f"{finding.column} (missing)"
        )
        drawn[name], findings[name] = _drawable(finding, *pair), finding

    def verdict(
        reference_data: pd.Series, current_data: pd.Series, feature_type: object, threshold: float
    ) -> tuple[float, bool]:
        return findings[current_data.name].effect, findings[current_data.name].drifted

    kinds = [ColumnType.Numerical, ColumnType.Categorical]
    register_stattest(StatTest("rarecast", "share of rows moved", kinds, SMALLEST_EFFECT), verdict)
    numbers = [name for name, (values, _) in drawn.items() if values.dtype.kind == "f"]
    definition = DataDefinition(
        numerical_columns=numbers,
        categorical_columns=[name for name in drawn if name not in numbers],
    )
    before, after = (
        Dataset.from_pandas(
            pd.DataFrame({name: pair[side] for name, pair in drawn.items()}).reset_index(drop=True),
            data_definition=definition,
        )
        for side in (0, 1)
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # from correlations of constant columns
        report = Report([DataDriftPreset(columns=list(drawn), method="rarecast")])
        page = report.run(after, before).get_html_str(as_iframe=False)
    # Evidently counts only what it draws, and would seem to say that every column drifted.
    scope = (
        '<p style="font: 16px system-ui; margin: 1rem 1.5rem">Drift was found in '
        f"{len(drift.columns):,} of {counted(drift.tested, 'column')}. "
        f"Only the {len(drawn)} that moved most are drawn and counted below.</p>"
    )
    write_text(path, page.replace("<body>", f"<body>{scope}", 1))


def _drawable(finding: Finding, before: pd.Series, after: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Evidently drops missing cells and refuses an empty column, so gaps are drawn as levels."""
    before, after = (values.replace([np.inf, -np.inf], np.nan) for values in (before, after))
    if finding.change != "shifted" or before.isna().all() or after.isna().all():
        words = {True: "missing", False: "present"}
        return before.isna().map(words).astype(object), after.isna().map(words).astype(object)
    if kind_of(before) == "number":
        return before, after
    counts = pd.concat([before, after]).value_counts().head(_MOST_LEVELS)
    names = {level: _plain(level) for level in counts.index[counts >= _FEWEST_IN_A_LEVEL]}
    before, after = (v.map(names).fillna("(other)").where(v.notna()) for v in (before, after))
    return before.astype(object), after.astype(object)


def _plain(text: str) -> str:
    """Evidently puts text into a script element unescaped, and its charts read tags in it."""
    return text.replace("<", "\uff1c").replace(">", "\uff1e")
