"""The choices that a fit takes, apart from the code, so that settings are checked without torch."""

from typing import Literal

Augmentation = Literal["auto", "none", "smote", "adasyn", "vae"]
Device = Literal["auto", "cpu", "cuda"]
