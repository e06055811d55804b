"""YAML as DVC reads it: version 1.2, where `no` is text."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.representer import RoundTripRepresenter, SafeRepresenter

from rarecast.errors import SettingsError
from rarecast.files import atomic


class _Representer(RoundTripRepresenter):
    pass


_Representer.add_representer(type(None), SafeRepresenter.represent_none)


def read_yaml(path: Path) -> dict[str, Any]:
    """A run asks several things of a table's file, and a wide table's is slow to parse."""
    return deepcopy(_parsed_once(path, _bytes(path), "safe"))


@contextmanager
def editing(path: Path) -> Iterator[dict[str, Any]]:
    """Keeps the user's comments, quotes and other keys."""
    yield (content := _parsed(path, _bytes(path), "rt"))
    with atomic(path) as scratch:
        _yaml("rt").dump(content, scratch)


def _bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise SettingsError(f"{path} is missing. Restore it from git.") from None


def _parsed(path: Path, text: bytes, kind: str) -> dict[str, Any]:
    # Given a stream, the parser's messages name the file. Given text, they would quote a line.
    stream = BytesIO(text)
    stream.name = str(path)
    try:
        content = _yaml(kind).load(stream)
    except (YAMLError, ValueError) as error:  # The second is for a date such as 2024-02-30.
        raise SettingsError(f"{path.name} is not valid YAML. Mend it:\n{error}") from None
    if not isinstance(content, dict):
        raise SettingsError(f"{path.name} must hold `key: value` lines.")
    return content


_parsed_once = lru_cache(32)(_parsed)


def _yaml(kind: str) -> YAML:
    yaml = YAML(typ=kind)
    yaml.preserve_quotes, yaml.width = True, 96
    if kind == "rt":
        # As the drafts and the docs write lists and unset keys.
        yaml.indent(mapping=2, sequence=4, offset=2)
        yaml.Representer = _Representer
    return yaml
