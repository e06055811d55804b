"""The generator paper's three classifiers, and how it prepares rows for them."""

import warnings
from collections.abc import Iterator

import numpy as np
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

from rarecast.augment.layout import MOST_LEVELS, Layout
from rarecast.models.folding import Coded
from rarecast.studies.measures import measure

_PREDICTORS = 20  # of a missing value; more would take minutes on a wide table


class Exam:
    """One fold's real rows, on which any synthetic events can be tried."""

    def __init__(
        self, table: Coded, layout: Layout, trains: np.ndarray, tests: np.ndarray, seed: int
    ) -> None:
        self._seed, self._n_numbers = seed, len(layout.numbers)
        numbers = IterativeImputer(
            initial_strategy="median",
            n_nearest_features=_PREDICTORS,
            skip_complete=True,
            keep_empty_features=True,
            random_state=seed,
        )
        levels = SimpleImputer(strategy="most_frequent", keep_empty_features=True)
        self._imputer = make_column_transformer(
            (numbers, layout.numbers), (levels, layout.categories)
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._train = self._imputer.fit_transform(table.codes[trains].astype(float))
        self._test = self._imputer.transform(table.codes[tests].astype(float))
        self._train_y, self._test_y = table.y[trains], table.y[tests]

    def sit(self, made: np.ndarray) -> Iterator[dict]:
        """Each classifier's figures, once it has learned from these events as well."""
        x, y = self._train, np.append(self._train_y, np.ones(len(made), dtype=bool))
        if len(made):
            x = np.vstack([x, self._imputer.transform(made.astype(float))])
        encoder = self._encoder(len(x))
        x, test = encoder.fit_transform(x), encoder.transform(self._test)
        for name, model in _classifiers(self._seed).items():
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model.fit(x, y)
            score = (
                model.decision_function(test)
                if name == "LinearSVC"
                else model.predict_proba(test)[:, 1]
            )
            yield {"classifier": name} | measure(self._test_y, score, model.predict(test) > 0)

    def _encoder(self, n_rows: int) -> ColumnTransformer:
        numbers = QuantileTransformer(
            n_quantiles=min(n_rows, 1000), output_distribution="normal", random_state=0
        )
        levels = OneHotEncoder(
            handle_unknown="ignore", max_categories=MOST_LEVELS, sparse_output=False
        )
        return make_column_transformer((numbers, list(range(self._n_numbers))), remainder=levels)


def _classifiers(seed: int) -> dict:
    return {
        "LinearSVC": LinearSVC(C=0.05, dual=False, class_weight="balanced"),
        "MLP": MLPClassifier(
            (64, 32), alpha=0.01, max_iter=1000, early_stopping=True, validation_fraction=0.15,
            n_iter_no_change=20, random_state=seed,
        ),
        "XGBoost": XGBClassifier(
            n_estimators=100, max_depth=2, learning_rate=0.05, subsample=0.8, colsample_bytree=0.8,
            n_jobs=1, random_state=seed,
        ),
    }  # fmt: skip
