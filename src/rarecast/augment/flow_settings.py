"""The configurations of IFC-HFlowVAE."""

from dataclasses import dataclass
from typing import Literal, get_args

from rarecast.errors import SettingsError

MOST_EPOCHS = 10_000
Prior = Literal["none", "bootstrap", "smote"]
# At each stage, the shares drawn from the prior's rows and from each earlier stage's.
SHARES: dict[str, list[list[float]]] = {
    "I": [[1], [0.3, 0.7], [0.2, 0.3, 0.5]],
    "II": [[1], [0.5, 0.5], [0.5, 0.3, 0.2]],
}


@dataclass(frozen=True)
class FlowSettings:
    faithful: bool = False  # the authors' encoding, training and sampler
    prior: Prior = "none"  # "none" is no circulation
    depth: int = 2
    schedule: str = "II"
    fine_tune: bool = False
    most_epochs: int = MOST_EPOCHS  # of a faithful model

    def __post_init__(self) -> None:
        known = {"prior": get_args(Prior), "depth": (1, 2, 3), "schedule": tuple(SHARES)}
        for name, choices in known.items():
            if (value := getattr(self, name)) not in choices:
                raise SettingsError(f"{name} must be one of {choices}; got {value!r}.")


AUTHORS = FlowSettings(faithful=True, prior="smote", fine_tune=True)
TUNED = FlowSettings()
