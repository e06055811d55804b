"""The public tables under RARECAST_DATA, and the folds on which every contender is measured."""

import os
import sys
from pathlib import Path

import pandas as pd
from sklearn.model_selection import StratifiedKFold

COMPARED = (
    "hepatitis", "pima", "glioma", "cervical_cancer", "steel_plates", "seismic_bumps",
    "framingham", "ozone", "thyroid", "mammography", "ai4i", "polish_bankruptcy",
    "secom", "credit_default", "bank_marketing", "card_fraud",
)  # fmt: skip


def data_folder():
    if "RARECAST_DATA" not in os.environ:
        sys.exit("Set RARECAST_DATA to the folder of public tables; see docs/benchmarks.md.")
    return Path(os.environ["RARECAST_DATA"])


def load(name):
    return pd.read_parquet(data_folder() / "tables" / f"{name}.parquet")


def folds(name):
    """Yield (X_train, y_train, X_test, y_test): three folds, or one of card_fraud."""
    X = load(name).drop(columns="time", errors="ignore").drop_duplicates().reset_index(drop=True)
    y = X.pop("label")
    splits = list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))
    for train, test in splits[:1] if name == "card_fraud" else splits:
        yield X.iloc[train], y.iloc[train], X.iloc[test], y.iloc[test]
