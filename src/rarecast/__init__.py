"""Batch machine learning for rare events in tables."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that the command line starts without torch.
_HOMES = {
    "RareEventClassifier": "classifier.estimator",
    "ADASYNSampler": "augment.samplers",
    "CopulaSampler": "augment.samplers",
    "FlowVAESampler": "augment.samplers",
    "SMOTESampler": "augment.samplers",
    "TabKDESampler": "augment.samplers",
    "VAESampler": "augment.samplers",
    "CTGANSampler": "augment.samplers",
    "TVAESampler": "augment.samplers",
    "TabDDPMSampler": "augment.samplers",
    "ForestDiffusionSampler": "augment.samplers",
    "synthesize": "augment.synthesis",
    "check_fidelity": "augment.fidelity",
    "detect_drift": "drift.detection",
    "read_table": "tables.reading",
    "RarecastError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rarecast' has no attribute {name!r}")
    return getattr(import_module(f"rarecast.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
