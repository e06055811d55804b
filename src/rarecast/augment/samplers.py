"""Each generator as an imbalanced-learn over-sampler that takes a mixed table as it comes."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from imblearn.over_sampling.base import BaseOverSampler
from imblearn.utils import check_target_type
from scipy import sparse
from sklearn.utils.validation import check_array, check_consistent_length, validate_data

from rarecast.augment.flow_settings import AUTHORS, TUNED
from rarecast.augment.generators import GENERATORS, Generator
from rarecast.augment.synthesis import synthetic_rows
from rarecast.errors import SettingsError
from rarecast.models.compute import Compute

MOST_EFFORT = 1000


class _Sampler(BaseOverSampler):
    """
    Parameters
    ----------
    sampling_strategy : as in imbalanced-learn; "auto" brings every class up to the largest
    rules : comparisons that synthetic rows keep, such as "discharge >= admission"
    device : "auto", "cpu" or "cuda"
    random_state : int, RandomState or None
    """

    _method: ClassVar[str]

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        rules: Iterable[str] | None = None,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        super().__init__(sampling_strategy=sampling_strategy)
        self.rules = rules
        self.device = device
        self.random_state = random_state

    def _generator(self) -> Generator:
        return GENERATORS[self._method]

    def _counts(self, y: np.ndarray) -> dict[Any, int]:
        return dict(self.sampling_strategy_)

    def _check_X_y(self, X: Any, y: Any) -> tuple[Any, np.ndarray, bool]:
        y, is_one_hot = check_target_type(y, indicate_one_vs_all=True)
        if not isinstance(X, pd.DataFrame):
            X = check_array(X, dtype=None, accept_sparse=["csr", "csc"], ensure_all_finite=False)
        check_consistent_length(X, y)
        # scikit-learn refuses names of mixed types, and keeps only those that are all text.
        named = not isinstance(X, pd.DataFrame) or all(isinstance(n, str) for n in X.columns)
        validate_data(self, X if named else np.empty((1, X.shape[1])), skip_check_array=True)
        return X, y, is_one_hot

    def _fit_resample(self, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
        frame = pd.DataFrame(X.toarray() if sparse.issparse(X) else X)
        generator, compute = self._generator(), Compute.of(self.device, 1, self.random_state)
        parts, labels = [frame], [y]
        for label, count in self._counts(y).items():
            if count:
                parts.append(
                    synthetic_rows(frame, y == label, count, generator, self.rules, compute)
                )
                labels.append(np.full(count, label, dtype=y.dtype))
        grown = pd.concat(parts, ignore_index=True)
        if not isinstance(X, pd.DataFrame):
            grown = grown.to_numpy(dtype=X.dtype)
        return type(X)(grown) if sparse.issparse(X) else grown, np.concatenate(labels)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class SMOTESampler(_Sampler):
    """SMOTE, whose rows stay whole, in range and among the real levels."""

    _method = "smote"


class ADASYNSampler(_Sampler):
    """ADASYN, whose rows stay whole, in range and among the real levels."""

    _method = "adasyn"


class CopulaSampler(_Sampler):
    """A mixture of local Gaussians on a copula: the most like real events, and quick."""

    _method = "copula"


class TabKDESampler(_Sampler):
    """TabKDE: on a copula, a real row moved by a learned distance."""

    _method = "tabkde"


class VAESampler(_Sampler):
    """The ensemble paper's VAE."""

    _method = "vae"


class _SlowSampler(_Sampler):
    """`effort` scales its training, and so its time: 1 is the method's usual amount."""

    def __init__(
        self,
        *,
        effort: float = 1.0,
        sampling_strategy: Any = "auto",
        rules: Iterable[str] | None = None,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        super().__init__(
            sampling_strategy=sampling_strategy,
            rules=rules,
            device=device,
            random_state=random_state,
        )
        self.effort = effort

    def _generator(self) -> Generator:
        if not (isinstance(self.effort, Real) and 0 < float(self.effort) <= MOST_EFFORT):
            raise SettingsError(
                f"effort must be above 0 and at most {MOST_EFFORT}; got {self.effort!r}."
            )
        return super()._generator().set(effort=self.effort)


class CTGANSampler(_SlowSampler):
    """CTGAN. `effort` scales its 300 epochs."""

    _method = "ctgan"


class TVAESampler(_SlowSampler):
    """TVAE. `effort` scales its 300 epochs."""

    _method = "tvae"


class TabDDPMSampler(_SlowSampler):
    """TabDDPM. `effort` scales its 1,000 steps of training."""

    _method = "tabddpm"


class ForestDiffusionSampler(_SlowSampler):
    """ForestDiffusion. `effort` scales its 20 levels of noise."""

    _method = "forest_diffusion"


class FlowVAESampler(_Sampler):
    """IFC-HFlowVAE. Of the settings below, one left at None follows the preset.

    Parameters
    ----------
    preset : "default" or "paper"
        "paper" follows the authors, including the count of rows that "auto" stands for.
    prior : "none", "bootstrap" or "smote"
        What self-circulation starts from; "none" is no circulation.
    depth : 1, 2 or 3
    schedule : "I" or "II"
    fine_tune : bool
        Whether to fine-tune a copy of the model on each cluster of events.
    """

    _method = "flow_vae"

    def __init__(
        self,
        *,
        preset: str = "default",
        prior: str | None = None,
        depth: int | None = None,
        schedule: str | None = None,
        fine_tune: bool | None = None,
        sampling_strategy: Any = "auto",
        rules: Iterable[str] | None = None,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        super().__init__(
            sampling_strategy=sampling_strategy,
            rules=rules,
            device=device,
            random_state=random_state,
        )
        self.preset = preset
        self.prior = prior
        self.depth = depth
        self.schedule = schedule
        self.fine_tune = fine_tune

    def _generator(self) -> Generator:
        if self.preset not in ("default", "paper"):
            raise SettingsError(f"preset must be 'default' or 'paper'; got {self.preset!r}.")
        names = ("prior", "depth", "schedule", "fine_tune")
        given = {name: value for name in names if (value := getattr(self, name)) is not None}
        settings = replace(AUTHORS if self.preset == "paper" else TUNED, **given)
        return super()._generator().set(settings=settings)

    def _counts(self, y: np.ndarray) -> dict[Any, int]:
        counts = super()._counts(y)
        if self.preset != "paper" or self.sampling_strategy != "auto":
            return counts
        # The authors balance only where the other class is over twice as large; else they double.
        return {label: max(count, int(np.sum(y == label))) for label, count in counts.items()}
