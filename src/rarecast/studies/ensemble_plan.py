"""Which models the ensemble study sets side by side on one split, and the fits that they need."""

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from rarecast.metrics.ranking import auprc
from rarecast.models.design import Preset, Seriation
from rarecast.models.losses import FOCAL_GRID, Focal
from rarecast.paper.network import WIDTHS
from rarecast.paper.search import AUGMENTATIONS
from rarecast.paper.simplex import merit
from rarecast.studies.backbones import BACKBONES
from rarecast.studies.ensemble_fits import (
    Network,
    Preparation,
    fit_network,
    fit_product,
    fit_shallow,
)
from rarecast.studies.runs import Job, Result
from rarecast.studies.subjects import Subject

REFERENCE = "the paper's network"


def loss_name(loss: Focal) -> str:
    return f"gamma {loss.gamma}, alpha {loss.alpha}"


def ablations(base: Network) -> dict[tuple[str, str], Network]:
    """By part and variant. Each changes one thing."""
    orders = [order for order in get_args(Seriation) if order not in ("auto", base.seriation)]
    return {
        ("reference", REFERENCE): base,
        ("positional embedding", "no positional embedding"): base.set(positional=False),
        **{
            ("seriation", f"seriation: {o.replace('_', ' ')}"): replace(base, seriation=o)
            for o in orders
        },
        **{("focal grid", loss_name(loss)): base.set(loss=loss) for loss in FOCAL_GRID[1:]},
        ("loss", "class-balanced loss"): base.set(class_balanced=True),
        **{("width", f"width {width}"): base.set(width=width) for width in WIDTHS[1:]},
        **{("backbone", f"{name} alone"): replace(base, backbone=name) for name in BACKBONES},
        ("slim", "slim network"): base.set(width=min(WIDTHS), positional=False),
    }


@dataclass(frozen=True)
class Plan:
    """Only a plan `in_full` has the ablations and the search. Others use the paper's defaults."""

    subject: Subject
    seed: int
    preparation: Preparation
    base: Network
    ablate: bool

    @property
    def is_random(self) -> bool:
        return self.preparation.holdout.kind == "random"

    @property
    def in_full(self) -> bool:
        return self.ablate and self.is_random

    @property
    def ablations(self) -> dict[tuple[str, str], Network]:
        if self.in_full:
            return ablations(self.base)
        return {("reference", REFERENCE): self.base} if self.is_random else {}

    @property
    def presets(self) -> tuple[Preset, ...]:
        return ("default", "slim") if self.in_full else ("default",)

    def job(self, work: object, title: str, *settings: object, inputs: tuple = ()) -> Job:
        holdout = self.preparation.holdout
        where = "" if self.is_random else f"{holdout.kind} split, "
        return Job(work, self.subject, self.seed, settings, where + title, inputs)  # type: ignore[arg-type]

    def network(self, method: str, network: Network, title: str = "") -> Job:
        return self.job(
            fit_network, title or f"{method}, network", self.preparation, method, network
        )

    def shallow(self, method: str) -> Job:
        return self.job(fit_shallow, f"{method}, XGBoost and SVM", self.preparation, method)

    def product(self, preset: Preset) -> Job:
        return self.job(fit_product, f"rarecast {preset}", self.preparation.holdout, preset)

    def first_jobs(self) -> list[Job]:
        return [
            *(self.network("none", one, variant) for (_, variant), one in self.ablations.items()),
            *map(self.product, self.presets),
            *map(self.shallow, AUGMENTATIONS),
        ]

    def chosen(self, results: dict[Job, Result]) -> Network:
        """On the validation rows, without augmentation: the width by AUPRC, and the loss by F1."""
        shallow = results[self.shallow("none")]
        if not self.in_full or "refused" in shallow:
            return self.base
        y = np.array(shallow["validation_y"])

        def risk(**setting: object) -> np.ndarray:
            return np.array(results[self.network("none", self.base.set(**setting))]["validation"])

        return self.base.set(
            width=max(WIDTHS, key=lambda width: auprc(y, risk(width=width))),
            loss=max(FOCAL_GRID, key=lambda loss: merit(y, risk(loss=loss))),
        )

    def second_jobs(self, results: dict[Job, Result]) -> list[Job]:
        chosen = self.chosen(results)
        return [self.network(method, chosen) for method in AUGMENTATIONS]
