"""What kind of model to fit. No torch here, so that settings are checked quickly."""

from dataclasses import dataclass
from numbers import Real
from typing import Literal, get_args

from rarecast.errors import SettingsError, suggestion

Preset = Literal["default", "best", "slim", "paper"]
Seriation = Literal["auto", "none", "greedy", "hierarchical", "mutual_information"]
LossName = Literal["auto", "log", "focal", "class_balanced"]
Family = Literal["trees", "smooth"]  # members that answer alike to synthetic events
FAMILIES: tuple[Family, ...] = get_args(Family)
Device = Literal["auto", "cpu", "cuda"]


@dataclass(frozen=True)
class Design:
    """Where a setting is "auto", the preset decides."""

    preset: Preset = "default"
    time_budget: float | None = None
    seriation: Seriation = "auto"
    positional_embedding: bool = True
    loss: LossName = "auto"

    def __post_init__(self) -> None:
        for name, choices in (("preset", Preset), ("seriation", Seriation), ("loss", LossName)):
            if (value := getattr(self, name)) not in get_args(choices):
                hint = suggestion(str(value), get_args(choices))
                raise SettingsError(f"Unknown {name} {value!r}. {hint}")
        budget = self.time_budget
        if budget is not None and not (isinstance(budget, Real) and budget > 0):
            raise SettingsError(f"time_budget must be a number of seconds above 0; got {budget!r}.")
        if self.positional_embedding not in (True, False):
            raise SettingsError(
                f"positional_embedding must be True or False; got {self.positional_embedding!r}."
            )

    @property
    def is_thorough(self) -> bool:
        """Whether to spend more than the usual time."""
        return self.preset == "best" or self.time_budget is not None
