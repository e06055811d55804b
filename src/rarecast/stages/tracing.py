"""`rarecast why`: every score that a row has had, with the model, the features and the reasons."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rarecast.errors import SettingsError, listing
from rarecast.registry.history import CARD, HELD_OUT, Card, History
from rarecast.stages.champion import Version
from rarecast.store.features import FeatureStore
from rarecast.store.opening import opened
from rarecast.store.scores import FEATURE, ScoredFile, ScoreLog
from rarecast.tables.keys import joint_key
from rarecast.tables.splits import row_hashes
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table


def trace(table: Table, name: list[str]) -> list[dict[str, Any]]:
    """Oldest first. `name` is the id's values or, with no id, FILE:ROW."""
    with locked(table.workspace, f"{table.name}.store"):
        with opened(table) as store:
            key, places = _named(store, name)
        history = History.load(table.history)
        found = [
            _scored(table, store, history, entry, row)
            for entry in ScoreLog.load(table.score_log).files
            for _, row in _rows_in(table, entry, key, places).iterrows()
        ]
        if found:
            return found
        if not places:
            raise SettingsError(
                f"{table.name} has no such row. Spell it as the files do, with any leading zeros."
            )
        return [_learned(table, store, history, key, places)]


def _named(store: FeatureStore, name: list[str]) -> tuple[str | None, dict[str, pd.DataFrame]]:
    """The row's id, and its version in each file that has one."""
    settings, versions, files = store.definition, store.rows.versions, store.rows.log.files
    if settings.id:
        values = name[0].split(",") if len(name) == 1 < len(settings.id) else name
        if len(values) != len(settings.id):
            raise SettingsError(f"A row is named by {listing(settings.id)}. Give a value for each.")
        cells = pd.DataFrame(
            [[value.strip() for value in values]], columns=settings.id, dtype="str"
        )
        (key,) = joint_key(settings.reading.impose(cells).frame[settings.id])
        own = versions[versions["id"] == key]
    else:
        file, _, row = name[0].rpartition(":")
        if not row.isdecimal():
            raise SettingsError(
                "This table has no id. Name a row as FILE:ROW, as its ranked list does."
            )
        parts = [place for place, known in enumerate(files) if known.file == file]
        key, own = None, versions[versions["part"].isin(parts) & (versions["row"] == int(row))]
    return key, {files[part].hash: rows for part, rows in own.groupby("part")}


def _rows_in(
    table: Table, entry: ScoredFile, key: str | None, places: dict[str, pd.DataFrame]
) -> pd.DataFrame:
    """A score outlives its file, so it is looked for by id wherever there is one."""
    path, columns = table.scores / entry.stored, entry.id_keys(len(entry.id))
    if key is not None and columns:
        keys = pd.read_parquet(path, columns=[*columns, "row"])
        rows = keys["row"][joint_key(keys[columns]) == key].tolist()
    else:
        rows = places[entry.hash]["row"].tolist() if entry.hash in places else []
    return pd.read_parquet(path, filters=[("row", "in", rows)]) if rows else pd.DataFrame()


def _scored(
    table: Table, store: FeatureStore, history: History, entry: ScoredFile, row: pd.Series
) -> dict[str, Any]:
    features = row[row.index.str.startswith(FEATURE)].rename(lambda n: n.removeprefix(FEATURE))
    frame = features.to_frame().T.infer_objects()
    said = {"file": entry.file, "row": int(row["row"]), "scored_at": entry.scored_at}
    said |= {"probability": float(row["probability"]), "flag": int(row["flag"])}
    said |= {"threshold": entry.threshold, "rescored_by": entry.rescored_by}
    explanation = row.get("explanation")
    if (table.model(entry.model_version) / CARD).exists() and pd.isna(explanation):
        version = Version.of(table, entry.model_version)
        if features.empty:  # Scores of format 1 were stored without their features.
            files, versions = store.rows.log.files, store.rows.versions
            in_file = versions["part"].isin(
                [n for n, f in enumerate(files) if f.hash == entry.hash]
            )
            frame = _inputs(version, versions[in_file & (versions["row"] == row["row"])])
        explanation = next(iter(version.model.explain(frame)["explanation"]), None)
    return said | _account(table, history, entry.model_version, entry.scored_at, frame, explanation)


def _learned(
    table: Table,
    store: FeatureStore,
    history: History,
    key: str | None,
    places: dict[str, pd.DataFrame],
) -> dict[str, Any]:
    """A row of the first load was never scored live. The fold that left it out can score it."""
    version = Version.champion(table)
    content, rows = list(places.items())[-1]
    frame, model = _inputs(version, rows[-1:]), version.model
    known = pd.read_parquet(table.model(version.number) / HELD_OUT)
    if key is None:
        alone = pd.DataFrame({"content": row_hashes(frame[sorted(frame.columns)]), "copy": 0})
        folds = known["fold"][known["content"] == row_hashes(alone)[0]]
    else:
        folds = known["fold"][known["id"] == row_hashes(pd.DataFrame({"id": [key]}))[0]]
    explainer = replace(model.explainer(), fold=next(iter(folds), None))
    (risk,) = model.model_.scorer.risk(model.model_.encoder.encode(frame), explainer.fold)
    (file,) = (known.file for known in store.rows.log.files if known.hash == content)
    said = {"file": file, "row": int(rows["row"].iloc[-1]), "scored_at": None, "rescored_by": None}
    said |= {
        "probability": float(risk),
        "flag": int(risk >= model.threshold_),
        "threshold": model.threshold_,
    }
    (explanation,) = explainer.reasons(frame)["explanation"]
    return said | _account(table, history, version.number, None, frame, explanation)


def _inputs(version: Version, rows: pd.DataFrame) -> pd.DataFrame:
    with opened(version.table, version.definition) as own:
        return own.inputs(rows)[list(version.definition.inputs)]


def _account(
    table: Table,
    history: History,
    number: int,
    when: str | None,
    frame: pd.DataFrame,
    explanation: Any,
) -> dict[str, Any]:
    crownings = [d for d in history.decisions if d.promoted and d.version == number]
    crowning = [d for d in crownings if d.decided_at <= (when or d.decided_at)] or crownings
    model: dict[str, Any] = {"version": number, "decision": crowning[-1].shown()}
    if (table.model(number) / CARD).exists():
        card = Card.of(table.model(number))
        model |= {
            "data_hash": card.training_hash,
            "code": card.recipe["code"],
            "flagging": card.flagging,
        }
    values = frame.iloc[0].items() if len(frame) else ()
    return {
        "model": model,
        "reasons": [] if pd.isna(explanation) else explanation.split("; "),
        "features": {name: _plain(value) for name, value in values},
    }


def _plain(value: Any) -> Any:
    if pd.isna(value):
        return None
    return float(value) if isinstance(value, float | np.number) else str(value)
