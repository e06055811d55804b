"""A study's folder: its table of results, its page, and the runs behind them."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd

from rarecast.augment.fidelity import Fidelity
from rarecast.errors import SettingsError, listing
from rarecast.files import read_json, write_json
from rarecast.reports.pages import write_page
from rarecast.reports.spreadsheet import write_csv

FORMAT = 1
_WRITTEN = ("results.csv", "tests.csv", "fidelity.csv", "index.html", "runs")


@dataclass(frozen=True)
class Folder:
    path: Path
    study: str

    @property
    def runs(self) -> Path:
        return self.path / "runs"

    @property
    def page(self) -> Path:
        return self.path / "index.html"

    def claim(self) -> None:
        """Nothing is written over but the same kind of study."""
        if self.path.is_file():
            raise SettingsError(f"{self.path} is a file. Give -o a folder.")
        marker, own = self.path / "study.json", {"format": FORMAT, "study": self.study}
        found = [name for name in (marker.name, *_WRITTEN) if (self.path / name).exists()]
        try:
            is_ours = not found or read_json(marker) == own
        except FileNotFoundError, ValueError:
            is_ours = False
        if not is_ours:
            raise SettingsError(
                f"{self.path} holds {listing(found)} of something other than this study. Give -o "
                "another folder."
            )
        write_json(marker, own)

    def write(self, sheets: dict[str, pd.DataFrame], **content: Any) -> None:
        for name, rows in sheets.items():
            if "reasons" in rows:
                rows = rows.assign(reasons=rows["reasons"].str.join("; "))
            rows = rows if len(rows) else pd.DataFrame(columns=["table"])
            write_csv(self.path / f"{name}.csv", rows.round(6).convert_dtypes())
        write_page(self.page, f"{self.study}_study", **content)


def records(rows: pd.DataFrame) -> list[dict[str, Any]]:
    """For a page, on which a missing figure is None."""
    return rows.astype(object).where(rows.notna(), None).to_dict("records")


def mean_fidelity(fidelity: pd.DataFrame, by: str) -> dict[str, dict[str, Any]]:
    """`passed` becomes a share."""
    if fidelity.empty:
        return {}
    measures = [field.name for field in fields(Fidelity) if field.name != "reasons"]
    means = fidelity[measures].astype(float).groupby(fidelity[by], sort=False).mean()
    return dict(zip(means.index, records(means), strict=True))
