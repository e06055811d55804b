"""`rarecast why`: every score that a row has had, with the model, the features and the reasons."""

from typing import Any

import numpy as np
import pandas as pd

from rarecast.errors import SettingsError, listing
from rarecast.registry.history import CARD, Card, History
from rarecast.stages.champion import Version
from rarecast.store.features import FeatureStore
from rarecast.store.opening import opened
from rarecast.store.scores import FEATURE, FOLD, ScoredFile, ScoreLog
from rarecast.tables.keys import joint_key
from rarecast.tables.splits import UNSEEN
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table

_Key = str | tuple[str, int]  # an id or, with none, a file and a row number


def trace(table: Table, name: list[str]) -> list[dict[str, Any]]:
    """Oldest first. `name` is the id's values or, with no id, FILE:ROW."""
    with locked(table.workspace, f"{table.name}.store"):
        with opened(table) as store:
            key, places = _named(store, name)
        history = History.load(table.history)
        found = [
            _scored(table, store, history, entry, row)
            for entry in ScoreLog.load(table.score_log).readable
            for _, row in _rows_in(table, entry, key, places).iterrows()
        ]
        if found:
            return found
        if not places:
            raise SettingsError(
                f"{table.name} has no such row. Spell it as the files do, with any leading zeros."
            )
        return [_learned(table, store, history, places)]


def _named(store: FeatureStore, name: list[str]) -> tuple[_Key, dict[str, pd.DataFrame]]:
    """The row's key, and its version in each file that has one."""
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
        if not row.isdecimal() or len(row) > 18:
            raise SettingsError(
                "This table has no id. Name a row as FILE:ROW, as its ranked list does."
            )
        parts = [place for place, known in enumerate(files) if known.file == file]
        key = (file, int(row))
        own = versions[versions["part"].isin(parts) & (versions["row"] == int(row))]
    return key, {files[part].hash: rows for part, rows in own.groupby("part")}


def _rows_in(
    table: Table, entry: ScoredFile, key: _Key, places: dict[str, pd.DataFrame]
) -> pd.DataFrame:
    """A score outlives its file, so it is looked for by its key wherever that can be."""
    path, columns = table.scores / entry.stored, entry.id_keys(len(entry.id))
    if isinstance(key, tuple) and entry.file == key[0]:
        rows = [key[1]]
    elif isinstance(key, str) and columns:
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
    explanation, fold = row.get("explanation"), int(row.get(FOLD, UNSEEN))
    said |= {"held_out": fold != UNSEEN}
    if (table.model(entry.model_version) / CARD).exists() and pd.isna(explanation):
        version = Version.of(table, entry.model_version)
        if features.empty:  # Scores of format 1 were stored without their features.
            files, versions = store.rows.log.files, store.rows.versions
            in_file = versions["part"].isin(
                [n for n, f in enumerate(files) if f.hash == entry.hash]
            )
            frame = _inputs(version, store, versions[in_file & (versions["row"] == row["row"])])
            frame = frame[list(version.definition.inputs)]
        explanation = next(iter(version.reasons(frame, True, fold)["explanation"]), None)
    return said | _account(table, history, entry.model_version, entry.scored_at, frame, explanation)


def _learned(
    table: Table, store: FeatureStore, history: History, places: dict[str, pd.DataFrame]
) -> dict[str, Any]:
    """A row of the first load was never scored live. The fold that left it out can score it."""
    version = Version.champion(table)
    content, rows = list(places.items())[-1]
    frame = _inputs(version, store, rows[-1:])
    folds, frame = version.folds(frame), frame[list(version.definition.inputs)]
    score = version.scores(frame, folds).iloc[0]
    (file,) = (known.file for known in store.rows.log.files if known.hash == content)
    said = {"file": file, "row": int(rows["row"].iloc[-1]), "scored_at": None, "rescored_by": None}
    said |= {"probability": float(score["probability"]), "flag": int(score["flag"])}
    said |= {"threshold": version.model.threshold_, "held_out": bool(folds[0] != UNSEEN)}
    (explanation,) = version.reasons(frame, True, folds)["explanation"]
    return said | _account(table, history, version.number, None, frame, explanation)


def _inputs(version: Version, store: FeatureStore, rows: pd.DataFrame) -> pd.DataFrame:
    with opened(version.table, version.definition, rows=store.rows) as own:
        return own.inputs(rows)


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
