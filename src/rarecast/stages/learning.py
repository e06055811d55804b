"""What augment, train, promote and `rarecast fit` share: the rows to learn from, and the card."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from rarecast.augment.selection import Brief
from rarecast.augment.verdicts import Selection
from rarecast.classifier.estimator import RareEventClassifier
from rarecast.classifier.insight import column_importance, logistic_baseline, member_worth
from rarecast.classifier.preparation import Labelled
from rarecast.classifier.reliance import reliance
from rarecast.classifier.subgroups import MOST_GROUPS, subgroups
from rarecast.classifier.training import choose_augmentation
from rarecast.errors import TooFewEventsError, counted
from rarecast.files import read_json
from rarecast.store.parts import read_pieces
from rarecast.tables.keys import known_entities
from rarecast.tables.spilling import Frame, end_to_end
from rarecast.workspace.paths import Table
from rarecast.workspace.settings import Definition

# Two for each fold. With fewer, no model could show that it beats chance.
FEWEST_EVENTS = 10


def read_training(table: Table, *, may_spill: bool = False) -> tuple[Frame, Definition]:
    """These two files are all that the pure stages know of a table."""
    settings = Definition.model_validate(read_json(table.recipe)["settings"])
    if may_spill:
        return end_to_end(read_pieces(table.training)), settings
    return pd.read_parquet(table.training), settings


def labelled_rows(training: Frame, settings: Definition) -> Labelled:
    y = training[settings.label].to_numpy(dtype=bool)
    if min(y.sum(), (~y).sum()) < FEWEST_EVENTS:
        raise TooFewEventsError(
            f"Too few events to learn from: there are {counted(int(y.sum()), 'event')} and "
            f"{counted(int(np.sum(~y)), 'normal row')}, and at least {FEWEST_EVENTS} of each are "
            "needed. Add labelled rows."
        )
    time = training[settings.time] if settings.time else None
    entities = None
    if settings.entity:
        entities = known_entities(training[settings.entity], settings.placeholders)
    rows = Labelled.of(
        training[list(settings.inputs)], y, entities, time, settings.model.rules, settings.flagging
    )
    return replace(rows, rows_a_day=settings.rows_a_day or rows.rows_a_day)


def classifier(settings: Definition) -> RareEventClassifier:
    options = settings.model.model_dump()
    return RareEventClassifier(
        random_state=options.pop("seed"), **options, **vars(settings.flagging)
    )


def reported_choice(
    rows: Labelled, settings: Definition, standing: Selection | None = None
) -> Selection:
    """The choice of augmentation, with all that the report shows of it."""
    model = classifier(settings)
    brief = Brief(model.augmentation, in_detail=True, standing=standing)
    return choose_augmentation(rows, brief, model.design(), model.compute())


def as_selection(content: dict[str, Any]) -> Selection:
    return TypeAdapter(Selection).validate_python(content)


def findings(
    model: RareEventClassifier, rows: Labelled, training: Frame, settings: Definition
) -> dict[str, Any]:
    """The part of a model's card that comes from fitting."""
    held_out, compute = model.held_out_, model.compute()
    importance = column_importance(rows, model.explainer())
    named = settings.subgroups
    columns = _likely_subgroups(rows.frame, importance) if named is None else named
    grouped = {name: subgroups(training[name], held_out) for name in columns}
    missing = pd.Series({name: values.isna().mean() for name, values in rows.frame.items()})
    return {
        "threshold": model.threshold_,
        "flagging": settings.flagging.words,
        "augmentation": model.augmentation_,
        "verdicts": [asdict(verdict) for verdict in model.selection_.verdicts],
        "portraits": model.selection_.portraits,
        "member_weights": model.member_weights_,
        "member_worth": member_worth(rows, held_out, compute),
        "reliance": reliance(model.model_, rows.frame, rows.y),
        "importance": importance,
        "baseline": logistic_baseline(rows, held_out, compute),
        "subgroups": {
            name: [asdict(group) for group in groups]
            for name, groups in grouped.items()
            if groups or named
        },
        "missing": missing[missing > 0].sort_values(ascending=False).round(4).to_dict(),
        "evaluation": asdict(model.evaluate()),
    }


def _likely_subgroups(frame: Frame, importance: dict[str, float]) -> list[str]:
    coarse = [
        n
        for n, values in frame.items()
        if values.dtype == "str" and values.nunique() <= MOST_GROUPS
    ]
    return sorted(coarse, key=lambda name: -importance.get(name, 0))[:3]
