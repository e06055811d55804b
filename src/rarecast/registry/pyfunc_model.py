"""The file that MLflow runs to load a registered model, in place of a pickle."""

from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel


class RareEventModel(PythonModel):
    def load_context(self, context: Any) -> None:
        from rarecast import RareEventClassifier

        self._model = RareEventClassifier.load(context.artifacts["model"])

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        risk = self._model.predict_proba(model_input)[:, 1]
        flag = (risk >= self._model.threshold_).astype("int64")
        return pd.DataFrame({"probability": risk, "flag": flag}, index=model_input.index)


set_model(RareEventModel())
