"""The rules for a file, run by Great Expectations on its profile.

The profile has one row for each column. Rules on the cells themselves take a hundred times as
long on a wide table, and would copy cell values into the results.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig


@dataclass(frozen=True)
class Rule:
    measure: str  # a column of the profile
    most: float
    explain: Callable[[list[str]], str]  # given the file's columns that break the rule


def broken_rules(profile: pd.DataFrame, rules: list[Rule]) -> list[str]:
    """`profile` names each of the file's columns in "column"."""
    suite = gx.ExpectationSuite(
        name="file",
        expectations=[
            gx.expectations.ExpectColumnValuesToBeBetween(column=rule.measure, max_value=rule.most)
            for rule in rules
        ],
    )
    batch = _batch_definition().get_batch({"dataframe": profile})
    detail = {"result_format": "COMPLETE", "unexpected_index_column_names": ["column"]}
    offenders = {
        outcome.expectation_config.kwargs["column"]: [
            row["column"] for row in outcome.result["unexpected_index_list"]
        ]
        for outcome in batch.validate(suite, result_format=detail).results
        if not outcome.success
    }
    return [rule.explain(offenders[rule.measure]) for rule in rules if rule.measure in offenders]


@cache
def _batch_definition() -> Any:
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("files").add_dataframe_asset("profile")
    return asset.add_batch_definition_whole_dataframe("whole")
