"""The methods that the generator study compares, and the names that its tables give them."""

from dataclasses import dataclass

from rarecast.augment.flow_settings import MOST_EPOCHS, FlowSettings

QUICK_EFFORT, QUICK_EPOCHS = 0.2, 30
PRIORS = {"none": "None", "bootstrap": "B", "smote": "S"}
CIRCULATING = ("B-NoFT", "B-FT", "S-NoFT", "S-FT")
UNCIRCULATED = ("None-NoFT", "None-FT")


def flow_variant(configuration: str, schedule: str = "", depth: int = 0) -> str:
    """As "S-FT II 2". The first stage is the same under both schedules."""
    return " ".join(filter(None, [configuration, schedule * (depth > 1), str(depth or "")]))


IFC = flow_variant("S-FT", "II", 2)  # the paper's headline
HFLOWVAE = UNCIRCULATED[0]


@dataclass(frozen=True)
class Entrant:
    method: str
    variant: str
    settings: tuple[tuple[str, object], ...] = ()  # of its generator
    flow: FlowSettings | None = None


def entrants(quick: bool) -> list[Entrant]:
    """The dearest first. TVAE and ForestDiffusion are set as in the paper."""

    def slow(method: str, variant: str, effort: float = 1, **settings: object) -> Entrant:
        effort *= QUICK_EFFORT if quick else 1
        return Entrant(method, variant, (("effort", effort), *settings.items()))

    def flow(prior: str, fine_tune: bool) -> Entrant:
        epochs = QUICK_EPOCHS if quick else MOST_EPOCHS
        settings = FlowSettings(True, prior, fine_tune=fine_tune, most_epochs=epochs)  # type: ignore[arg-type]
        return Entrant(
            "flow_vae", f"{PRIORS[prior]}-{'FT' if fine_tune else 'NoFT'}", flow=settings
        )

    return [
        *(flow(prior, fine_tune) for prior in reversed(PRIORS) for fine_tune in (True, False)),
        slow("ctgan", "CTGAN"),
        slow("tvae", "TVAE", 10 / 3),
        slow("tabddpm", "TabDDPM"),
        slow("forest_diffusion", "ForestDiffusion", 0.5, copies=1, trees=100),
        slow("forest_diffusion", "ForestDiffusion, with copies", 0.5),
        Entrant("tabkde", "TabKDE"),
        Entrant("copula", "copula"),
        Entrant("smote", "SMOTE"),
        Entrant("none", "none"),
    ]
