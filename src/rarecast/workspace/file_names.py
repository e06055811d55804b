"""A file's name and ending, and the file of labels that its name points to."""

import re
from collections.abc import Iterable
from pathlib import Path

# As `file.labels`: each file's labels lie beside it, under its name with this ending.
LABELS_BESIDE = "*_labels"
_NAME = re.compile(r"(.+?)((?:\.[^.]+)?(?:\.gz|\.zip)*)", re.I | re.S)


def split_name(name: str) -> tuple[str, str]:
    """As `lots.2024.01` and `.csv.gz`."""
    found = _NAME.fullmatch(name)
    return (found[1], found[2]) if found else (name, "")


def labels_name(path: Path, labels: Path) -> str:
    """What `labels` must be called, to lie beside `path`."""
    return LABELS_BESIDE.replace("*", split_name(path.name)[0]) + split_name(labels.name)[1]


def label_pairs(paths: Iterable[Path]) -> dict[Path, Path]:
    """Each file's labels. Rows are matched by position, so a pair in doubt is no pair."""
    named: dict[tuple[Path, str], dict[str, Path]] = {}
    for path in paths:
        stem, ending = split_name(path.name)
        named.setdefault((path.parent, stem), {})[ending] = path
    pairs: dict[Path, Path] = {}
    for (folder, stem), files in named.items():
        labels = named.get((folder, LABELS_BESIDE.replace("*", stem)), {})
        pairs |= {files[ending]: labels[ending] for ending in files.keys() & labels.keys()}
        lone_files, lone_labels = files.keys() - labels.keys(), labels.keys() - files.keys()
        if len(lone_files) == len(lone_labels) == 1:
            pairs[files[lone_files.pop()]] = labels[lone_labels.pop()]
    return pairs
