"""Feast's point-in-time join on its DuckDB store, for store.py. It runs in Feast's environment."""

import sys
import tempfile

import numpy as np
import pandas as pd
from feast import Entity, FeatureStore, FeatureView, Field, FileSource, RepoConfig, ValueType
from feast.data_format import ParquetFormat
from feast.types import Float64

payments, cards, expected = sys.argv[1:]
with tempfile.TemporaryDirectory() as folder:
    config = RepoConfig(
        project="peer",
        registry=f"{folder}/registry.db",
        provider="local",
        offline_store={"type": "duckdb"},
        online_store={"type": "sqlite", "path": f"{folder}/online.db"},
        entity_key_serialization_version=3,
    )
    store, card = FeatureStore(config=config), Entity(name="card", value_type=ValueType.INT64)
    view = FeatureView(
        name="cards",
        entities=[card],
        schema=[Field(name=name, dtype=Float64) for name in ("limit", "balance")],
        source=FileSource(path=cards, timestamp_field="updated", file_format=ParquetFormat()),
    )
    store.apply([card, view])
    rows = pd.read_parquet(payments).rename(columns={"at": "event_timestamp"})
    joined = store.get_historical_features(rows, ["cards:limit", "cards:balance"]).to_df()
assert np.isclose(joined["limit"].sum(), float(expected), rtol=1e-9)
