"""The scikit-learn face of the ensemble."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from rarecast.augment.generators import require_method
from rarecast.augment.selection import Brief
from rarecast.augment.verdicts import Selection
from rarecast.classifier.evaluation import Evaluation, evaluate
from rarecast.classifier.explanation import Explainer
from rarecast.classifier.preparation import Labelled
from rarecast.classifier.storage import load_state, save_state
from rarecast.classifier.training import choose_augmentation, train
from rarecast.errors import DataError
from rarecast.metrics.thresholds import ThresholdRule
from rarecast.models.compute import Compute
from rarecast.models.design import Design, LossName, Preset, Seriation
from rarecast.tables.codec import as_frame
from rarecast.tables.labels import binary_labels, event_position


class RareEventClassifier(ClassifierMixin, BaseEstimator):
    """A calibrated blend of a CNN-transformer-BiLSTM, XGBoost and an SVM, bagged over five folds.

    Takes a DataFrame as it comes: text, categories, booleans, dates, missing and infinite values.

    Parameters
    ----------
    preset : "default", "best", "slim" or "paper"
        "best" adds slower members. "slim" distils the ensemble into one small model, which scores
        faster. "paper" is the published method with its whole search, and is very slow.
    time_budget : float or None
        Seconds that `fit` may take. Members are cut short or left out, or added, to suit.
    augmentation : "auto", "none", or a generator such as "smote", "copula" or "flow_vae"
        "auto" adds synthetic events only where they clearly help out of fold.
    rules : list of str or None
        Comparisons that synthetic events keep, such as "systolic > diastolic".
    positive : label or None
        The event. By default 1 or True where the labels are such, and else the rarer class.
    costs : {"false_alarm": float, "miss": float} or None
    review_budget : str or None
        Rows that can be looked at, as "2%", or as "200/day" if `fit` is given dates as `time`.
    min_recall : float or None
        At most one of these three sets the threshold; otherwise it has the best F1.
    seriation : "auto", "none", "greedy", "hierarchical" or "mutual_information"
        The order in which the network sees the columns.
    positional_embedding : bool
    loss : "auto", "log", "focal" or "class_balanced"
        The network's loss. The last two search the paper's grid of gamma and alpha.
    device : "auto", "cpu" or "cuda"
        "auto" uses a GPU for the members that it speeds up, while its memory lasts.
    n_jobs : int or None
        Threads; None is every core.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_, event_class_ : the two labels, and the one that is the event
    threshold_ : `predict` flags an event from this probability up; it is chosen out of fold
    augmentation_ : the method used; `selection_.verdicts` gives the reasons
    member_weights_ : each member's share of the blend

    Examples
    --------
    >>> model = RareEventClassifier(random_state=0).fit(X, y, groups=patient)  # doctest: +SKIP
    >>> model.evaluate().overall.auprc_interval  # doctest: +SKIP
    """

    def __init__(
        self,
        *,
        preset: Preset = "default",
        time_budget: float | None = None,
        augmentation: str = "auto",
        rules: list[str] | None = None,
        positive: Any = None,
        costs: dict[str, float] | None = None,
        review_budget: str | None = None,
        min_recall: float | None = None,
        seriation: Seriation = "auto",
        positional_embedding: bool = True,
        loss: LossName = "auto",
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.preset = preset
        self.time_budget = time_budget
        self.augmentation = augmentation
        self.rules = rules
        self.positive = positive
        self.costs = costs
        self.review_budget = review_budget
        self.min_recall = min_recall
        self.seriation = seriation
        self.positional_embedding = positional_embedding
        self.loss = loss
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, groups: Any = None, time: Any = None) -> Self:
        """Learn from all rows.

        Rows that share a value of `groups` stay in one fold. With `time`, `evaluate` reports on
        the latest rows, which takes a second fit.
        """
        compute = self.compute()
        frame = self._frame(X)
        if y is None:
            raise DataError(
                "RareEventClassifier requires y to be passed, but the target y is None."
            )
        labels = column_or_1d(np.asarray(y), warn=True)
        if not pd.isna(labels).any():
            check_classification_targets(labels if labels.dtype != object else labels.astype(str))
        classes, is_second = binary_labels(labels, len(frame))
        event = event_position(classes, is_second, self.positive)
        flagging = ThresholdRule(self.costs, self.review_budget, self.min_recall)
        rows = Labelled.of(frame, is_second == event, groups, time, self.rules, flagging)
        self._fit(rows, None, compute)
        self.classes_, self.event_class_ = classes, classes[event]
        self._named = _has_names(X)
        return self

    def fit_labelled(self, rows: Labelled, selection: Selection | None = None) -> Self:
        """As `fit`, with classes 0 and 1. The stages choose the augmentation beforehand."""
        self._fit(rows, selection, self.compute())
        self.classes_, self.event_class_ = np.array([0, 1]), 1
        self._named = True
        return self

    def design(self) -> Design:
        return Design(
            self.preset, self.time_budget, self.seriation, self.positional_embedding, self.loss
        )

    def compute(self) -> Compute:
        """The device, threads, seed and deadline that the settings stand for, from now."""
        require_method("augmentation", self.augmentation, "auto", "none")
        return Compute.of(self.device, self.n_jobs, self.random_state, self.design().time_budget)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities, a column for each of `classes_`."""
        risk = self._risk(X)
        return np.column_stack(
            [risk if c == self.event_class_ else 1 - risk for c in self.classes_]
        )

    def predict(self, X: Any) -> np.ndarray:
        flagged = self._risk(X) >= self.threshold_
        return self.classes_[(flagged == (self.classes_[1] == self.event_class_)).astype(int)]

    def explain(self, X: Any) -> pd.DataFrame:
        """For each row, the three columns that raise its risk most, and a sentence on them."""
        return self.explainer().reasons(self._named_frame(X))

    def contributions(self, X: Any) -> pd.DataFrame:
        """The log-odds that each column adds to each row's risk, over a typical normal row's."""
        return self.explainer().shares(self._named_frame(X))

    def explainer(self) -> Explainer:
        check_is_fitted(self)
        if self.model_.typical is None:
            raise DataError("This model was saved before it could be explained. Fit it again.")
        return Explainer(self.model_, self.model_.typical, Compute.of("cpu", self.n_jobs, 0))

    def evaluate(self) -> Evaluation:
        """AUPRC with its interval and chance level, from scores that `fit` held out."""
        check_is_fitted(self)
        if not hasattr(self, "held_out_"):
            raise DataError("A saved model keeps no held-out scores. Evaluate it before saving.")
        return evaluate(self.held_out_)

    @property
    def selection_(self) -> Selection:
        return self.model_.selection

    @property
    def augmentation_(self) -> str:
        return self.selection_.method

    @property
    def member_weights_(self) -> dict[str, float]:
        return self.model_.scorer.member_weights

    @property
    def n_features_in_(self) -> int:
        return len(self.model_.encoder.names)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self._named:
            raise AttributeError("This model was fitted on columns without names.")
        return np.array(self.model_.encoder.names, dtype=object)

    def save(self, folder: str | Path) -> None:
        """Write the model into `folder`, leaving other files there alone."""
        check_is_fitted(self)
        settings = self.get_params()
        if not isinstance(self.random_state, int | np.integer):
            settings["random_state"] = None
        state = {
            "settings": settings,
            "classes": self.classes_.tolist(),
            "event_class": self.event_class_,
            "named": self._named,
            "threshold": self.threshold_,
            "model": self.model_,
        }
        save_state(Path(folder), state)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        state = load_state(Path(folder))
        loaded = cls(**state["settings"])
        loaded.classes_, loaded.event_class_ = np.array(state["classes"]), state["event_class"]
        loaded.model_ = state["model"]
        loaded.threshold_, loaded._named = state["threshold"], state["named"]
        return loaded

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _fit(self, rows: Labelled, selection: Selection | None, compute: Compute) -> None:
        design = self.design()
        selection = selection or choose_augmentation(
            rows, Brief(self.augmentation), design, compute
        )
        self.model_, self.held_out_ = train(rows, selection, design, compute)
        self.threshold_ = self.model_.threshold

    def _risk(self, X: Any) -> np.ndarray:
        frame = self._named_frame(X)
        return self.model_.risk(frame, Compute.of("cpu", self.n_jobs, 0))

    def _named_frame(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        frame = self._frame(X)
        if not (self._named and _has_names(X)):
            if frame.shape[1] != self.n_features_in_:
                raise DataError(
                    f"X has {frame.shape[1]} features, but RareEventClassifier is expecting "
                    f"{self.n_features_in_} features as input."
                )
            frame = frame.set_axis(list(self.model_.encoder.names), axis=1)
        return frame

    def _frame(self, X: Any) -> pd.DataFrame:
        if not _has_names(X):
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        return as_frame(X)


def _has_names(X: Any) -> bool:
    return isinstance(X, pd.DataFrame)
