"""One stage of IFC-HFlowVAE: train, fine-tune on each cluster, and sample."""

import warnings
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from rarecast.augment.distance import decode_apart, n_candidates
from rarecast.augment.flow_model import LATENT, FlowModel, flow
from rarecast.augment.flow_settings import MOST_EPOCHS, FlowSettings
from rarecast.augment.flow_training import Schedule, Weights, train_flows
from rarecast.augment.space import AuthorsSpace, CopulaSpace, Space
from rarecast.augment.task import Task
from rarecast.models.batched import Params, gaussian
from rarecast.models.compute import Compute

MOST_CLUSTERS = 5
VALIDATION_SHARE = 0.15
# How closely a new latent point follows one real event's: 0 is a plain Gaussian, and 1 a copy.
_ANCHORING = 0.5
_ROWS_AT_ONCE = 5000
# By whether the settings are faithful.
_TRAINING = {True: Schedule(1e-3, MOST_EPOCHS), False: Schedule(3e-3, 0, beta=1.0, fixed_steps=300)}
_FINE_TUNING = {
    True: Schedule(1e-4, 500, warms_up=False),
    False: Schedule(3e-4, 0, beta=1.0, warms_up=False, fixed_steps=30),
}


def apportion(total: int, shares: np.ndarray) -> np.ndarray:
    return np.diff((total * np.cumsum(shares) / shares.sum()).round().astype(int), prepend=0)


@dataclass(frozen=True)
class _Cluster:
    task: int
    events: np.ndarray  # as points
    validation: np.ndarray


class Stage:
    def __init__(self, tasks: list[Task], settings: FlowSettings, compute: Compute) -> None:
        self._settings, self._compute = settings, compute
        self._rng = np.random.default_rng(compute.seed)
        layout = tasks[0].layout
        # The first layer is linear in the tokens, so narrower ones lose nothing but time.
        self._model = FlowModel(layout, 16 if settings.faithful else 2, compute.device)
        self._spaces: list[Space] = []
        self.events, self._validations = [], []
        for task in tasks:
            events = task.rng.permutation(task.events)
            n_held = max(1, round(VALIDATION_SHARE * len(events)))
            held = events[:n_held]
            if task.validation is not None:
                held, n_held = task.validation, 0
            space = (
                AuthorsSpace(layout, task.events, task.normals)
                if settings.faithful
                else CopulaSpace(layout, task.events)
            )
            self._spaces.append(space)
            self.events.append(events[n_held:] if settings.faithful else events)
            self._validations.append(space.encode(held))

    def run(self, tasks: list[Task], extra: list[np.ndarray]) -> list[np.ndarray]:
        """Train on the events and the `extra` rows; then make each task's rows."""
        faithful, spaces = self._settings.faithful, self._spaces
        points = [space.encode(rows) for space, rows in zip(spaces, self.events, strict=True)]
        trains = [
            np.vstack([real, space.encode(rows)])
            for real, space, rows in zip(points, spaces, extra, strict=True)
        ]
        weights = self._train(
            self._model.initial_weights(len(tasks), self._rng),
            trains,
            self._validations,
            _TRAINING[faithful],
        )
        clusters = [
            _Cluster(index, *parts)
            for index, parts in enumerate(zip(points, self._validations, strict=True))
        ]
        if self._settings.fine_tune:
            weights, clusters = self._fine_tune(weights, clusters)

        made = []
        for index, (task, space) in enumerate(zip(tasks, spaces, strict=True)):
            own = [number for number, cluster in enumerate(clusters) if cluster.task == index]
            sizes = np.array([len(clusters[number].events) for number in own])
            counts = apportion(task.n_rows if faithful else n_candidates(task), sizes)
            drawn = np.vstack(
                [
                    self._sample(self._params(weights, number), clusters[number].events, len(part))
                    for number, count in zip(own, counts, strict=True)
                    for part in np.array_split(np.arange(count), 1 + count // _ROWS_AT_ONCE)
                ]
            )
            drawn = task.rng.permutation(drawn)
            made.append(
                space.decode(drawn, task.rng) if faithful else decode_apart(drawn, space, task)
            )
        return made

    def _train(
        self, initial: Weights, trains: list[np.ndarray], held: list[np.ndarray], schedule: Schedule
    ) -> Weights:
        schedule = replace(
            schedule, most_epochs=min(schedule.most_epochs, self._settings.most_epochs)
        )
        return train_flows(self._model, initial, trains, held, schedule, self._rng, self._compute)

    def _fine_tune(
        self, weights: Weights, wholes: list[_Cluster]
    ) -> tuple[Weights, list[_Cluster]]:
        """A copy of its task's model for each cluster of latent means, trained on that cluster."""
        by_task = [self._split(self._params(weights, whole.task), whole) for whole in wholes]
        clusters = [cluster for parts in by_task for cluster in parts]
        copies = {name: values[[c.task for c in clusters]] for name, values in weights.items()}
        tuned = self._train(
            copies,
            [cluster.events for cluster in clusters],
            [cluster.validation for cluster in clusters],
            _FINE_TUNING[self._settings.faithful],
        )
        is_whole = np.array([len(by_task[cluster.task]) == 1 for cluster in clusters])
        for name, values in tuned.items():
            values[is_whole] = copies[name][is_whole]
        return tuned, clusters

    def _split(self, params: Params, whole: _Cluster) -> list[_Cluster]:
        means, held_means = (
            self._model.posterior(params, self._tensor(rows))[0][0].cpu().numpy().astype(float)
            for rows in (whole.events, whole.validation)
        )
        mixture = GaussianMixture(
            max(1, min(MOST_CLUSTERS, len(means) // 4)),
            covariance_type="diag",
            n_init=10,
            reg_covar=1e-4,
            random_state=self._compute.seed,
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # from events that repeat
            labels = mixture.fit_predict(means)
        clusters = []
        for label in np.unique(labels):
            held = whole.validation[mixture.predict(held_means) == label]
            if not len(held):
                held = self._rng.choice(whole.validation, len(whole.validation))
            clusters.append(_Cluster(whole.task, whole.events[labels == label], held))
        return clusters

    def _sample(self, params: Params, events: np.ndarray, count: int) -> np.ndarray:
        model, noise = self._model, partial(gaussian, self._rng, device=self._compute.device)

        def decoded(latent: torch.Tensor) -> torch.Tensor:
            return model.expected(model.decode(params, flow(params, latent)[0]))[0]

        if self._settings.faithful:
            return decoded(noise((1, count, LATENT))).cpu().numpy()
        # Latent points come from where the events really lie, not from the prior. And the
        # decoder gives a mean, so what it leaves unexplained is put back, correlations and all.
        x = self._tensor(self._rng.permutation(events)[:1000])
        mean, log_variance = model.posterior(params, x)
        latent = mean + (log_variance / 2).exp() * noise(mean.shape)
        residuals = x[0] - decoded(latent)

        def gaussian_like(centred: torch.Tensor) -> torch.Tensor:
            return noise((count, len(centred))) @ centred / len(centred) ** 0.5

        centre = latent[0].mean(0)
        offsets = latent[0] - centre
        anchors = offsets[torch.as_tensor(self._rng.integers(len(offsets), size=count))]
        fresh = centre + _ANCHORING * anchors + (1 - _ANCHORING**2) ** 0.5 * gaussian_like(offsets)
        return (decoded(fresh[None]) + gaussian_like(residuals)).cpu().numpy()

    def _params(self, weights: Weights, index: int) -> Params:
        return {name: self._tensor(values[index]) for name, values in weights.items()}

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.tensor(values[None], device=self._compute.device)
