"""What DVC cannot see for itself: the code that a stage imports."""

from functools import cache
from pathlib import Path

from rarecast.files import digest

_PACKAGE = Path(__file__).parents[1]
LIBRARIES = ("imbalanced-learn", "numpy", "pandas", "scikit-learn", "scipy", "torch", "xgboost")


@cache
def code_fingerprint() -> str:
    """The same in a checkout and in a wheel built from it."""
    sources = sorted([*_PACKAGE.rglob("*.py"), *_PACKAGE.rglob("*.html")])
    return digest(b"\0".join(path.read_bytes() for path in sources))


@cache
def library_versions() -> dict[str, str]:
    from importlib.metadata import version

    return {name: version(name) for name in LIBRARIES}
