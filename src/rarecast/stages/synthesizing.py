"""Synthetic events as files: a file's worth, or a sheet for an expert to look over."""

from pathlib import Path

import numpy as np
import pandas as pd

from rarecast.augment.fidelity import Fidelity, check_fidelity
from rarecast.augment.gate import FEWEST_ROWS
from rarecast.augment.synthesis import synthesize
from rarecast.errors import RarecastError
from rarecast.files import read_json
from rarecast.reports.spreadsheet import write_csv
from rarecast.stages.first_file import FirstFile
from rarecast.stages.learning import read_training
from rarecast.store.parts import write_parquet
from rarecast.workspace.paths import Table

SHEET_ROWS = 30


def synthesize_file(
    first: FirstFile, n_rows: int, method: str, rules: list[str], seed: int, target: Path
) -> tuple[str, Fidelity | None]:
    """Returns the method used and, given enough rows to tell, their fidelity.

    Ids and dropped columns are left out.
    """
    settings, labelled = first.settings, first.events.notna()
    X = first.frame.loc[labelled, [name for name in first.header if name in settings.own]]
    y = first.events[labelled].to_numpy(dtype=bool)
    rows = synthesize(X, y, n_rows, method=method, rules=rules, random_state=seed)
    written = _plain(rows).assign(**{settings.label: settings.positive})
    written = written[[name for name in first.header if name in written]]
    (write_parquet if target.suffix.lower() == ".parquet" else write_csv)(target, written)
    if min(n_rows, y.sum()) < FEWEST_ROWS:
        return rows.attrs["method"], None
    return rows.attrs["method"], check_fidelity(X[y], rows, rules=rules)


def write_spot_check(table: Table, method: str | None, target: Path) -> str:
    """By default, of the method that the last run chose, or else of the most faithful one."""
    if not table.augmentation.exists():
        raise RarecastError(f"{table.name} has not been run yet. Run `dvc repro` first.")
    training, settings = read_training(table)
    chosen = read_json(table.augmentation).get("method", "none")
    rows = synthesize(
        training[list(settings.inputs)],
        training[settings.label],
        SHEET_ROWS,
        method=method or ("auto" if chosen == "none" else chosen),
        rules=settings.model.rules,
        random_state=settings.model.seed,
    )
    questions = pd.DataFrame(columns=["Could this be real?", "If not, why?"], index=rows.index)
    write_csv(target, pd.concat([_plain(rows), questions], axis=1))
    return str(rows.attrs["method"])


def _plain(rows: pd.DataFrame) -> pd.DataFrame:
    """Files are read as floats; whole numbers should not come back as 3.0."""
    numbers = rows.select_dtypes("float").fillna(0)
    whole = numbers.columns[((numbers % 1 == 0) & (np.abs(numbers) < 2**53)).all()]
    return rows.astype(dict.fromkeys(whole, "Int64"))
