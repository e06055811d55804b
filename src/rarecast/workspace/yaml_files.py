"""YAML as DVC reads it: version 1.2, where `no` is text."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.representer import RoundTripRepresenter, SafeRepresenter

from rarecast.errors import SettingsError
from rarecast.files import atomic


class _Representer(RoundTripRepresenter):
    pass


_Representer.add_representer(type(None), SafeRepresenter.represent_none)


def read_yaml(path: Path, kind: str = "safe") -> dict[str, Any]:
    try:
        content = _yaml(kind).load(path)
    except FileNotFoundError:
        raise SettingsError(f"{path} is missing. Restore it from git.") from None
    except (YAMLError, ValueError) as error:  # The second is for a date such as 2024-02-30.
        raise SettingsError(f"{path.name} is not valid YAML. Mend it:\n{error}") from None
    if not isinstance(content, dict):
        raise SettingsError(f"{path.name} must hold `key: value` lines.")
    return content


@contextmanager
def editing(path: Path) -> Iterator[dict[str, Any]]:
    """Keeps the user's comments, quotes and other keys."""
    yield (content := read_yaml(path, "rt"))
    with atomic(path) as scratch:
        _yaml("rt").dump(content, scratch)


def _yaml(kind: str) -> YAML:
    yaml = YAML(typ=kind)
    yaml.preserve_quotes, yaml.width = True, 96
    if kind == "rt":
        # As the drafts and the docs write lists and unset keys.
        yaml.indent(mapping=2, sequence=4, offset=2)
        yaml.Representer = _Representer
    return yaml
