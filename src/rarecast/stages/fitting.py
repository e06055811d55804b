"""A model and its report from one file, with no workspace."""

from pathlib import Path
from typing import Any

from rarecast.classifier.preparation import Labelled
from rarecast.classifier.storage import MANIFEST
from rarecast.errors import SettingsError
from rarecast.reports.pages import write_page
from rarecast.stages.first_file import FirstFile
from rarecast.stages.learning import classifier, findings, labelled_rows, reported_choice
from rarecast.tables.keys import moments
from rarecast.tables.spilling import Frame
from rarecast.workspace.settings import Definition


def first_rows(first: FirstFile, options: dict[str, Any]) -> tuple[Labelled, Frame, Definition]:
    """The rows to learn from, the same with all their columns, and the settings."""
    # A saved model is given rows as `read_table` has them, so it gets no built features.
    plain: dict[str, Any] = options | {"calendar": [], "ages": []}
    settings = Definition.checked(first.settings.model_dump() | plain)
    labelled = first.events.notna()
    if settings.time:
        labelled &= first.frame[settings.time].notna()
        settings = settings.paced(moments(first.frame[settings.time]), labelled.to_numpy())
    training = first.frame[labelled].assign(**{settings.label: first.events[labelled]})
    training = training.reset_index(drop=True)
    return labelled_rows(training, settings), training, settings


def fit_file(first: FirstFile, name: str, folder: Path, options: dict[str, Any]) -> dict[str, Any]:
    """`options` are settings, as a table's file has them. Returns the model's findings."""
    if folder.is_file():
        raise SettingsError(f"{folder} is a file. Give -o a folder.")
    if (folder / "index.html").exists() and not (folder / MANIFEST).exists():
        raise SettingsError(f"{folder} holds an index.html of its own. Give -o another folder.")
    rows, training, settings = first_rows(first, options)
    model = classifier(settings).fit_labelled(rows, reported_choice(rows, settings))
    model.save(folder)
    card = findings(model, rows, training, settings) | {
        "rows": len(rows.y),
        "events": int(rows.y.sum()),
    }
    write_page(folder / "index.html", "model", name=name, model=card, notes=first.notes)
    return card
