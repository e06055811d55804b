"""Trains many HFlowVAEs in one pass, each on its own rows and each stopped by its own rule."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from rarecast.augment.flow_model import LATENT, FlowModel
from rarecast.models.batched import Optimizer, Params, gaussian, padded
from rarecast.models.compute import Compute

BATCH_SIZE = 64
WARM_UP_STEPS = 50
FEWEST_VALIDATION_ROWS = 5
FALLBACK_EPOCHS = 200

Weights = dict[str, np.ndarray]


@dataclass(frozen=True)
class Schedule:
    rate: float
    most_epochs: int
    beta: float = 0.3
    warms_up: bool = True
    fixed_steps: int | None = None  # instead of epochs and the stopping rule


class ProgressRule:
    """Prechelt's rule: stop when validation loss has risen by more than training still gains."""

    WINDOW = 5
    SMOOTHING = 0.3

    def __init__(self) -> None:
        self._training: list[float] = []
        self._smoothed: float | None = None
        self._best = math.inf
        self.done = False

    def is_best(self, training: float, validation: float) -> bool:
        self._training = [*self._training, training][-self.WINDOW :]
        before = validation if self._smoothed is None else self._smoothed
        self._smoothed = before + self.SMOOTHING * (validation - before)
        if improved := self._smoothed < self._best - 1e-4:
            self._best = self._smoothed
        if len(self._training) == self.WINDOW:
            risen = 100 * (self._smoothed / max(self._best, 1e-6) - 1)
            lowest = min(self._training)
            progress = 1000 * (np.mean(self._training) / lowest - 1) if lowest > 0 else 0
            self.done = bool(risen > progress) or (self._best <= 0 and not improved)
        return improved


def train_flows(
    model: FlowModel,
    initial: Weights,
    trains: list[np.ndarray],
    validations: list[np.ndarray],
    schedule: Schedule,
    rng: np.random.Generator,
    compute: Compute,
) -> Weights:
    device, counts = compute.device, np.array([len(rows) for rows in trains])
    optimizer = Optimizer(initial, device, forgetting=0.001)
    x, active = padded(trains, device), np.arange(len(trains))
    held = padded(validations, device)
    held_weight = padded([np.ones(len(rows)) / len(rows) for rows in validations], device)

    def epoch(number: int) -> torch.Tensor:
        """Each model's mean training loss. One with fewer rows than another repeats some."""
        order = [
            np.resize(rng.permutation(count), counts[active].max()) for count in counts[active]
        ]
        which = torch.tensor(active, device=device)[:, None]
        batches = torch.tensor(np.array(order), device=device).split(BATCH_SIZE, dim=1)
        seen: list[torch.Tensor] = []

        def loss(params: Params, rows: torch.Tensor, beta: float) -> torch.Tensor:
            noise = gaussian(rng, (*rows.shape, LATENT), device)
            losses = model.losses(params, x[which, rows], noise, beta).mean(1)
            seen.append(losses.detach())
            return losses.sum()

        for step, rows in enumerate(batches, number * steps_per_epoch + 1):
            optimizer.step(partial(loss, rows=rows, beta=beta_at(step)), schedule.rate)
        return torch.stack(seen).mean(0)

    def beta_at(step: int) -> float:
        return schedule.beta * (min(1, step / WARM_UP_STEPS) if schedule.warms_up else 1)

    steps_per_epoch = math.ceil(counts.max() / BATCH_SIZE)
    if schedule.fixed_steps:
        for number in range(math.ceil(schedule.fixed_steps / steps_per_epoch)):
            epoch(number)
            if compute.is_late:
                break
        return _on_host(optimizer.params(optimizer.average))

    best = optimizer.params(optimizer.weights.detach().clone())
    rules = [ProgressRule() for _ in trains]
    for number in range(schedule.most_epochs):
        training = epoch(number)
        current = optimizer.params(optimizer.weights.detach())
        noise = gaussian(rng, (len(active), held.shape[1], LATENT), device)
        folds = active.tolist()
        losses = model.losses(current, held[folds], noise, beta_at((number + 1) * steps_per_epoch))
        both = torch.stack([training, (losses * held_weight[folds]).sum(1)], dim=1).tolist()
        for place, index in enumerate(active):
            if len(validations[index]) < FEWEST_VALIDATION_ROWS:
                rules[index].done = number + 1 == FALLBACK_EPOCHS
            elif not rules[index].is_best(*both[place]):
                continue
            for name, values in best.items():
                values[index] = current[name][place]
        going = np.flatnonzero([not rules[index].done for index in active])
        if compute.is_late or not going.size:
            break
        if len(going) < len(active):
            optimizer.keep(going)
            active = active[going]
    return _on_host(best)


def _on_host(params: Params) -> Weights:
    return {name: values.cpu().numpy() for name, values in params.items()}
