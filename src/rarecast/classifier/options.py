"""The augmentations by name, apart from their code, so that settings are checked without torch."""

from typing import Literal

Augmentation = Literal["auto", "none", "smote", "adasyn", "vae"]
