"""Great Expectations: the schema's rules on a file's profile, and the user's own on its rows.

The profile has one row for each column. The schema's rules on the cells themselves would take a
hundred times as long on a wide table. The library takes longer to load than a small file takes to
check, so it loads only once there is something to judge.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import pandas as pd

from rarecast.errors import SettingsError, counted, listing, suggestion
from rarecast.tables.spilling import Frame, in_memory

_COLUMN_ARGUMENTS = ("column", "column_A", "column_B")


@dataclass(frozen=True)
class Rule:
    measures: Mapping[str, float]  # the faults counted in each column that it concerns
    most: float
    explain: Callable[[list[str]], str]  # given the columns that break it


def broken_rules(rules: list[Rule]) -> list[str]:
    if not (rules := [rule for rule in rules if any(rule.measures.values())]):
        return []

    from great_expectations.expectations import ExpectColumnValuesToBeBetween

    profile = pd.DataFrame(
        {f"rule {place}": pd.Series(rule.measures, dtype=float) for place, rule in enumerate(rules)}
    )
    expectations = [
        ExpectColumnValuesToBeBetween(column=measure, max_value=rule.most)
        for measure, rule in zip(profile.columns, rules, strict=True)
    ]
    outcomes = _validate(profile.reset_index(drop=True), expectations)
    return [
        rule.explain([name for name in rule.measures if name in offenders])
        for rule, outcome in zip(rules, outcomes, strict=True)
        if not outcome.success
        for offenders in [set(profile.index[outcome.result["unexpected_index_list"]])]
    ]


def unmet_expectations(frame: Frame, entries: list[dict[str, Any]]) -> tuple[list[str], list[str]]:
    """Those that quarantine the file, and those that only warn. None quotes a cell."""
    applicable = [e for e in map(_expectation, entries) if set(_columns(e)) <= set(frame)]
    critical: list[str] = []
    lesser: list[str] = []
    outcomes = _validate(_concerned(frame, applicable), applicable)
    for expectation, outcome in zip(applicable, outcomes, strict=True):
        if outcome.success:
            continue
        columns = f" on {listing(_columns(expectation))}" if _columns(expectation) else ""
        rows = [place + 1 for place in outcome.result.get("unexpected_index_list") or []]
        where = f" in {counted(len(rows), 'row')} (rows {listing(rows)})" if rows else ""
        verdict = f"fails{where}" if outcome.result else "cannot be applied to such a column"
        sentence = f"The table's {expectation.expectation_type}{columns} {verdict}."
        (critical if expectation.severity.value == "critical" else lesser).append(sentence)
    return critical, lesser


def _concerned(frame: Frame, expectations: list[Any]) -> pd.DataFrame:
    """The columns that these need in memory. A condition on rows may name any."""
    if all(_columns(e) and not getattr(e, "row_condition", None) for e in expectations):
        frame = frame[list(dict.fromkeys(name for e in expectations for name in _columns(e)))]
    return in_memory(frame)


def check_expectations(entries: list[dict[str, Any]], known_columns: list[str]) -> None:
    for name in (name for entry in entries for name in _columns(_expectation(entry))):
        if name not in known_columns:
            raise SettingsError(
                f"An expectation names {name!r}, not in columns. {suggestion(name, known_columns)}"
            )


def _expectation(entry: dict[str, Any]) -> Any:
    """Its arguments stand beside `type`, or under `kwargs` as in Great Expectations' own files."""
    from great_expectations.expectations.registry import (
        get_expectation_impl,
        list_registered_expectation_implementations,
    )

    arguments = {key: value for key, value in entry.items() if key not in ("type", "kwargs")}
    name, known = str(entry.get("type", "")), list_registered_expectation_implementations()
    if name not in known:
        raise SettingsError(
            f"Under expectations: there is no type {name!r}. {suggestion(name, known)}"
        )
    try:
        return get_expectation_impl(name)(**arguments | (entry.get("kwargs") or {}))
    except (ValueError, TypeError) as error:
        raise SettingsError(f"Under expectations: {' '.join(str(error).split())}") from None


def _columns(expectation: Any) -> list[str]:
    named = [getattr(expectation, argument, None) for argument in _COLUMN_ARGUMENTS]
    return [name for name in (*named, *getattr(expectation, "column_list", ())) if name]


def _validate(frame: pd.DataFrame, expectations: list[Any]) -> list[Any]:
    """An outcome for each, in order. A suite returns them in another, and merges equal ones."""
    if not expectations:
        return []

    from great_expectations import ExpectationSuite

    for place, expectation in enumerate(expectations):
        expectation.meta = {"place": place}
    suite = ExpectationSuite(name="file", expectations=expectations)
    batch = _batch_definition().get_batch({"dataframe": frame})
    outcomes = batch.validate(suite, result_format="COMPLETE").results
    return sorted(outcomes, key=lambda outcome: outcome.expectation_config.meta["place"])


@cache
def _batch_definition() -> Any:
    from great_expectations import get_context
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context = get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("files").add_dataframe_asset("rows")
    return asset.add_batch_definition_whole_dataframe("whole")
