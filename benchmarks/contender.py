"""Fit one contender on one table, on one thread, and print a JSON line for each fold.

The peers live in an environment of their own, so this file imports only what its contender needs.
"""

import json
import sys
import tempfile
import time

from public_tables import folds
from sklearn.metrics import average_precision_score, brier_score_loss


def plain_text(rows, blank):
    """Neither peer takes pandas' string type with missing values."""
    text = rows.select_dtypes(exclude=["number", "bool"]).astype(object)
    return rows.assign(**text.where(text.notna(), blank))


def autogluon(scratch):
    import catboost  # noqa: F401  AutoGluon imports these during a fit, which would be timed.
    import fastai.tabular.all  # noqa: F401
    import lightgbm  # noqa: F401
    import xgboost  # noqa: F401
    from autogluon.tabular import TabularPredictor

    def fit(X, y):
        predictor = TabularPredictor(
            "label",
            eval_metric="average_precision",
            path=tempfile.mkdtemp(dir=scratch),
            verbosity=0,
        ).fit(
            plain_text(X, None).assign(label=y),
            presets="medium",
            num_cpus=1,
            num_gpus=0,
            raise_on_model_failure=True,  # or a broken install would go on with fewer models
        )
        return lambda rows: predictor.predict_proba(plain_text(rows, None))[1].to_numpy()

    return fit


def catboost(scratch):
    from catboost import CatBoostClassifier

    def fit(X, y):
        text = list(X.select_dtypes(exclude=["number", "bool"]))
        model = CatBoostClassifier(thread_count=1, verbose=0, cat_features=text, train_dir=scratch)
        model.fit(plain_text(X, ""), y)
        return lambda rows: model.predict_proba(plain_text(rows, ""), thread_count=1)[:, 1]

    return fit


def rarecast(**settings):
    from rarecast import RareEventClassifier

    def fit(X, y):
        model = RareEventClassifier(n_jobs=1, device="cpu", random_state=0, **settings).fit(X, y)
        return lambda rows: model.predict_proba(rows)[:, 1]

    return fit


def main(contender, table):
    """`contender` is a peer, or one of rarecast's presets."""
    with tempfile.TemporaryDirectory() as scratch:
        peers = {"autogluon": autogluon, "catboost": catboost}
        fit = peers[contender](scratch) if contender in peers else rarecast(preset=contender)
        for fold, (X, y, X_test, y_test) in enumerate(folds(table)):
            started = time.process_time()
            score = fit(X, y)
            fitted = time.process_time()
            risk = score(X_test)
            scored = time.process_time()
            result = {
                "table": table,
                "contender": contender,
                "fold": fold,
                "auprc": average_precision_score(y_test, risk),
                "brier": brier_score_loss(y_test, risk),
                "fit_cpu_s": fitted - started,
                "score_cpu_s": scored - fitted,
            }
            print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
