"""Evidently's page for a batch. Its tests are our own verdicts, so the two cannot disagree."""

import html
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from evidently import DataDefinition, Dataset, Report
from evidently.legacy.calculations.stattests import StatTest, register_stattest
from evidently.legacy.core import ColumnType
from evidently.legacy.renderers.html_widgets import CounterData, counter
from evidently.presets import DataDriftPreset

from rarecast.drift.cells import read_pair
from rarecast.drift.evidence import SMALLEST_EFFECT
from rarecast.drift.findings import Drift, Finding
from rarecast.drift.samples import thinned
from rarecast.errors import counted
from rarecast.files import write_text
from rarecast.tables.codec import as_frame, require_columns

# Evidently's cost and page size grow with every column and row that it draws.
_MOST_COLUMNS = 20
_COLUMNS_WITHOUT_DRIFT = 5
_MOST_ROWS = 2000
# A rarer level could be one person's.
_FEWEST_IN_A_LEVEL = 5
_MOST_LEVELS = 20
_BARS = 20
_TEST = "rarecast"
_HEADERS = {"stattest_name": "Finding", "drift_score": "Share of rows moved"}
_EMPTY = '<!doctype html><meta charset="utf-8"><body><p>No column could be tested.</p></body>'

Pair = tuple[pd.Series, pd.Series]


def write_drift_page(
    path: Path, reference: pd.DataFrame, batch: pd.DataFrame, drift: Drift, heading: str = ""
) -> None:
    """Draws the columns that drifted or, if none did, the first few. `heading` is plain text."""
    shown = [found for found in drift.findings if found.drifted][:_MOST_COLUMNS]
    shown = shown or drift.findings[:_COLUMNS_WITHOUT_DRIFT]
    frames = [as_frame(rows).iloc[thinned(len(rows), _MOST_ROWS)] for rows in (reference, batch)]
    for rows in frames:
        require_columns(rows, [found.column for found in shown])
    # Evidently reads meaning into some names, so it gets ours only once it has done its sums.
    findings = {f"column {number}": found for number, found in enumerate(shown)}
    drawn = {
        key: _drawable(found, *(rows[found.column] for rows in frames))
        for key, found in findings.items()
    }
    page = _draw(drift, findings, drawn) if drawn else _EMPTY
    title = f'<h1 style="font: 600 20px system-ui; margin: 1.5rem">{html.escape(heading)}</h1>'
    write_text(path, page.replace("<body>", f"<body>{title if heading else ''}", 1))


def _draw(drift: Drift, findings: dict[str, Finding], drawn: dict[str, Pair]) -> str:
    def verdict(
        reference_data: pd.Series, current_data: pd.Series, feature_type: object, threshold: float
    ) -> tuple[float, bool]:
        found = findings[current_data.name]
        return round(found.effect, 2), found.drifted

    class Preset(DataDriftPreset):
        def generate_metrics(self, context: Any) -> list:
            return []  # They would repeat the table's work, and none is drawn.

        def render(self, context: Any, child_widgets: Any = None) -> list:
            # Evidently's own headline counts only what it draws, against a share of its own.
            table = super().render(context, child_widgets)[-1]
            _reword(table, drift, findings, drawn)
            return [counter(counters=[_headline(drift)], title=""), table]

    kinds = [ColumnType.Numerical, ColumnType.Categorical]
    register_stattest(StatTest(_TEST, _TEST, kinds, SMALLEST_EFFECT), verdict)
    numbers = [key for key, (values, _) in drawn.items() if values.dtype.kind == "f"]
    definition = DataDefinition(
        numerical_columns=numbers,
        categorical_columns=[key for key in drawn if key not in numbers],
    )
    before, after = (
        Dataset.from_pandas(
            pd.DataFrame({key: pair[side].to_numpy() for key, pair in drawn.items()}),
            data_definition=definition,
        )
        for side in (0, 1)
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # from correlations of constant columns
        report = Report([Preset(columns=list(drawn), method=_TEST)])
        return report.run(after, before).get_html_str(as_iframe=False)


def _headline(drift: Drift) -> CounterData:
    tested, found = max(drift.tested, len(drift.findings)), len(drift.columns)
    if not found:
        return CounterData(f"{counted(tested, 'column')} tested; none has drifted.", "No drift")
    # The findings may have been cut short before the last that drifted.
    at_least = "at least " if found == len(drift.findings) < tested else ""
    return CounterData(
        f"Drift was found in {at_least}{found:,} of {counted(tested, 'column')}.", "Drift detected"
    )


def _reword(table: Any, drift: Drift, findings: dict[str, Finding], drawn: dict[str, Pair]) -> None:
    what = "that drifted, worst first" if drift.alert else "that moved most, none far enough"
    table.title = f"{counted(len(findings), 'column')} {what}"
    for column in table.params["columns"]:
        column["title"] = _HEADERS.get(column["field"], column["title"])
    rows = {row["column_name"]: row for row in table.params["data"]}
    table.params |= {"data": [rows[key] for key in findings], "rowsPerPage": _MOST_COLUMNS}
    for key, found in findings.items():
        rows[key]["column_name"] = _plain(found.column)
        rows[key]["stattest_name"] = _plain(_wording(found))
        if drawn[key][0].dtype.kind == "f":
            # Evidently gives each side its own axis, on which a shift cannot be seen.
            ends = np.array([values.quantile([0.01, 0.99]) for values in drawn[key]])
            edges = np.histogram_bin_edges(ends, _BARS)
            for side, values in zip(("reference", "current"), drawn[key], strict=True):
                counts = np.histogram(values.dropna().clip(edges[0], edges[-1]), edges)[0]
                rows[key][f"{side}_distribution"] = {"x": edges.tolist(), "y": counts.tolist()}
    for graph in table.additionalGraphs:
        for axis in graph.params["layout"].values():
            title = axis.get("title") if isinstance(axis, dict) else None
            if isinstance(title, dict) and title.get("text", "").startswith("column "):
                title["text"] = "mean ± standard deviation"


def _wording(found: Finding) -> str:
    if found.drifted:
        return found.detail or found.change
    return f"unconfirmed: {found.detail or found.change}" if found.suspect else "as usual"


def _drawable(finding: Finding, before: pd.Series, after: pd.Series) -> Pair:
    """Evidently drops missing cells and refuses an empty column, so gaps are drawn as levels."""
    before, after = read_pair(before, after)
    if finding.change in ("dead", "missing rate") or not (before.count() and after.count()):
        words = {True: "missing", False: "present"}
        return before.isna().map(words), after.isna().map(words)
    if before.dtype.kind == "f" and _has_room_for_bars(before) and _has_room_for_bars(after):
        return before, after
    counts = pd.concat([before, after]).value_counts().head(_MOST_LEVELS)
    names = {level: _plain(str(level)) for level in counts.index[counts >= _FEWEST_IN_A_LEVEL]}
    before, after = (
        values.astype(object).map(names).astype(object).fillna("(other)").where(values.notna())
        for values in (before, after)
    )
    return before, after


def _has_room_for_bars(values: pd.Series) -> bool:
    """NumPy refuses a histogram whose bars would be finer than its numbers, or overflow."""
    size = values.abs().max()
    return bool(size < 1e100 and (values.max() - values.min() or 1) > 1e-12 * size + 1e-100)


def _plain(text: str) -> str:
    """Evidently puts text into a script element unescaped, and its charts read tags in it."""
    return text.replace("<", "\uff1c").replace(">", "\uff1e")
