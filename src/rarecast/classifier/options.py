"""The augmentations by name, apart from their code, so that settings are checked without torch."""

from typing import Literal

Method = Literal[
    "auto",
    "smote",
    "adasyn",
    "copula",
    "vae",
    "flow_vae",
    "tabkde",
    "ctgan",
    "tvae",
    "tabddpm",
    "forest_diffusion",
]
Augmentation = Literal["none", Method]
