"""What the drift test reports."""

from dataclasses import dataclass
from typing import Literal

Change = Literal["shifted", "dead", "missing rate", "stuck", "new category", "relation"]


@dataclass(frozen=True)
class Finding:
    column: str
    change: Change
    effect: float  # the largest gap between the two samples' shares, from 0 to 1
    p_value: float  # corrected for the number of tests
    drifted: bool
    suspect: bool = False  # it would have drifted, had no other column been tested
    detail: str = ""  # completes "<column> ...", and holds no cell's value


@dataclass(frozen=True)
class Drift:
    """`findings` has the worst first, and `tested` counts the columns that were tested."""

    findings: list[Finding]
    tested: int = 0

    @property
    def columns(self) -> list[str]:
        return [finding.column for finding in self.findings if finding.drifted]

    @property
    def alert(self) -> bool:
        return bool(self.columns)
