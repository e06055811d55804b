"""Events as the deep baselines see them: numbers, then one-hot groups of unequal width."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import BayesianGaussianMixture

from rarecast.augment.space import ROWS_AT_ONCE, Space
from rarecast.augment.task import Task
from rarecast.models.compute import Compute, seeded

MOST_EVENTS = 5000  # which bounds the time that any of them takes
MOST_MODES = 10
_LIGHTEST_MODE = 0.005
_COLUMNS_FOR_GPU = 50


class Mixed:
    """A missing flag is a group of two. Levels that no event has get no place."""

    def __init__(self, space: Space, task: Task) -> None:
        self._space, self._rng, layout = space, task.rng, task.layout
        self._n_flags = len(layout.flagged)
        points = space.encode(task.rng.permutation(task.events)[:MOST_EVENTS])
        self.numbers, flags, slots = np.split(
            points, np.cumsum([len(layout.numbers), self._n_flags]), axis=1
        )
        levels = np.hstack([np.dstack([1 - flags, flags]).reshape(len(points), -1), slots])
        sizes = [2] * self._n_flags + layout.slots.tolist()
        self._occurs = levels.sum(axis=0) > 0
        self.levels = levels[:, self._occurs]
        self.widths = np.bincount(np.arange(len(sizes)).repeat(sizes)[self._occurs]).tolist()

    def decode(self, numbers: np.ndarray, one_hots: np.ndarray) -> np.ndarray:
        levels = np.zeros((len(numbers), len(self._occurs)))
        levels[:, self._occurs] = one_hots
        flags, slots = np.split(levels, [2 * self._n_flags], axis=1)
        return self._space.decode(np.hstack([numbers, flags[:, 1::2], slots]), self._rng)


class Modal:
    """CTGAN's encoding: a number is a mode of its mixture, and its place within that mode."""

    def __init__(self, mixed: Mixed, rng: np.random.Generator) -> None:
        self._mixed, self._modes = mixed, []
        self.numbers, one_hots = np.empty_like(mixed.numbers), []
        for index, values in enumerate(mixed.numbers.T):
            means, spreads, shares = _modes(values.astype(float)[:, None], rng)
            mode = rng.multinomial(1, shares).argmax(axis=1)
            self.numbers[:, index] = ((values - means[mode]) / (4 * spreads[mode])).clip(
                -0.99, 0.99
            )
            one_hots.append(np.eye(len(means), dtype=np.float32)[mode])
            self._modes.append((means, spreads))
        self.levels = np.hstack([*one_hots, mixed.levels])
        self.widths = [one_hot.shape[1] for one_hot in one_hots] + mixed.widths

    def decode(self, places: np.ndarray, one_hots: np.ndarray) -> np.ndarray:
        ends = np.cumsum(self.widths[: len(self._modes)], dtype=int)
        *modes, levels = np.split(one_hots, ends, axis=1)
        numbers = np.empty_like(places)
        for index, (mode, (means, spreads)) in enumerate(zip(modes, self._modes, strict=True)):
            numbers[:, index] = mode @ means + 4 * places[:, index] * (mode @ spreads)
        return self._mixed.decode(numbers, levels)


def _modes(values: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Their means and spreads, and each value's chance of coming from each."""
    mixture = BayesianGaussianMixture(
        n_components=min(MOST_MODES, len(np.unique(values))),
        covariance_type="spherical",
        weight_concentration_prior=1e-3,
        random_state=int(rng.integers(2**31)),
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # idle modes fade only slowly
        mixture.fit(values)
    kept = mixture.weights_ > _LIGHTEST_MODE
    shares = mixture.predict_proba(values)[:, kept] + 1e-6
    spreads = np.sqrt(mixture.covariances_[kept])
    return mixture.means_[kept, 0], spreads, shares / shares.sum(axis=1, keepdims=True)


class Groups:
    """Softmax and argmax within each one-hot group of (rows, levels), all groups at once."""

    def __init__(self, widths: list[int], device: str) -> None:
        is_level = np.arange(max(widths, default=1)) < np.array(widths, dtype=int)[:, None]
        self._shape = is_level.shape
        self._places = torch.tensor(np.flatnonzero(is_level), device=device)

    def log_softmax(self, logits: torch.Tensor) -> torch.Tensor:
        return self._flat(self._square(logits).log_softmax(dim=2))

    def likeliest(self, logits: torch.Tensor) -> torch.Tensor:
        square = self._square(logits)
        return self._flat(torch.zeros_like(square).scatter(2, square.argmax(2, keepdim=True), 1))

    def _square(self, flat: torch.Tensor) -> torch.Tensor:
        blank = flat.new_full((len(flat), self._shape[0] * self._shape[1]), -1e9)
        return blank.index_copy(1, self._places, flat).view(len(flat), *self._shape)

    def _flat(self, square: torch.Tensor) -> torch.Tensor:
        return square.flatten(1).index_select(1, self._places)


def with_gumbel_noise(logits: torch.Tensor) -> torch.Tensor:
    """The likeliest level of the result is a draw from the softmax of `logits`."""
    return logits - (-torch.rand_like(logits).clamp(min=1e-20).log()).log()


Draw = Callable[[int], tuple[torch.Tensor, torch.Tensor]]  # so many rows' numbers and one-hots
Fit = Callable[[Task, Compute], tuple[Mixed | Modal, Draw]]


def fit_and_draw(fit: Fit, tasks: list[Task], compute: Compute) -> list[np.ndarray]:
    """A model for each task, in turn, each with its share of the time."""

    def generate(task: Task, compute: Compute) -> np.ndarray:
        with seeded(compute):
            encoding, draw = fit(task, compute)
            chunks = np.array_split(np.arange(task.n_rows), 1 + task.n_rows // ROWS_AT_ONCE)
            with torch.no_grad():
                drawn = ((part.cpu().numpy() for part in draw(len(rows))) for rows in chunks)
                return np.vstack([encoding.decode(*parts) for parts in drawn])

    is_wide = tasks[0].events.shape[1] >= _COLUMNS_FOR_GPU
    return [
        compute.share(1 / (len(tasks) - done)).placed(
            partial(generate, task), gpu_is_faster=is_wide
        )
        for done, task in enumerate(tasks)
    ]
