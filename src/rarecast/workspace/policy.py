"""Who and what may make a challenger champion. Changing these retrains nothing."""

from pydantic import Field

from rarecast.workspace.sections import Section


class Floors(Section):
    """What a model must reach on its held-out rows."""

    auprc: float | None = Field(default=None, gt=0, le=1)
    recall: float | None = Field(default=None, gt=0, le=1)
    precision: float | None = Field(default=None, gt=0, le=1)
    subgroup_recall: float | None = Field(default=None, gt=0, le=1)
    calibration: float = Field(default=2, ge=1)  # the factor by which its risks may be off


class Policy(Section):
    approval: bool = False
    max_age_days: float = Field(default=90, ge=0)
    floors: Floors = Floors()
