"""YAML as DVC reads it: version 1.2, where `no` is text."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from rarecast.errors import SettingsError
from rarecast.files import atomic


def read_yaml(path: Path, kind: str = "safe") -> dict[str, Any]:
    try:
        content = YAML(typ=kind).load(path)
    except FileNotFoundError:
        raise SettingsError(f"{path} is missing. Restore it from git.") from None
    except YAMLError as error:
        raise SettingsError(f"{path.name} is not valid YAML. Mend it:\n{error}") from None
    if not isinstance(content, dict):
        raise SettingsError(f"{path.name} must hold `key: value` lines.")
    return content


def append_to_list(path: Path, key: str, item: str) -> None:
    """Keeps the user's comments and other keys."""
    content = read_yaml(path, "rt")
    content[key] = [*content[key], item]
    with atomic(path) as scratch:
        YAML().dump(content, scratch)
