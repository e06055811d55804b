"""The ensemble paper's VAE (d-128-64-16, mirrored), fitted on events, all folds in one pass."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from rarecast.augment.space import Space
from rarecast.augment.task import Task
from rarecast.models.batched import (
    EarlyStop,
    Optimizer,
    Params,
    dense_layer,
    gaussian,
    linear,
    padded,
)
from rarecast.models.compute import Compute

LATENT = 16
BATCH_SIZE = 64
MOST_EPOCHS = 100


@dataclass(frozen=True)
class VaeSchedule:
    rate: float
    forgetting: float  # 1 - Adam's second beta
    epochs_per_check: int
    patience: int  # in checks
    tolerance: float
    most_steps: float = math.inf
    most_steps_per_check: float = math.inf


PUBLISHED = VaeSchedule(1e-3, 0.001, epochs_per_check=1, patience=10, tolerance=0)
QUICK = VaeSchedule(
    3e-3, 0.01, 5, patience=2, tolerance=5e-3, most_steps=300, most_steps_per_check=30
)


def vae(tasks: list[Task], compute: Compute, schedule: VaeSchedule = QUICK) -> list[np.ndarray]:
    # Its few hundred small steps end before a GPU has started up.
    return compute.placed(partial(_generate, tasks, schedule), gpu_is_faster=False)


def _generate(tasks: list[Task], schedule: VaeSchedule, compute: Compute) -> list[np.ndarray]:
    rng = np.random.default_rng(compute.seed)
    spaces = [Space(task.layout, task.events) for task in tasks]
    events = [rng.permutation(spaces[k].encode(task.events)) for k, task in enumerate(tasks)]
    params = _fit(events, schedule, rng, compute)
    latent = gaussian(rng, (len(tasks), max(t.n_rows for t in tasks), LATENT), compute.device)
    decoded = _decode(params, latent).cpu().numpy()
    return [spaces[k].decode(decoded[k, : task.n_rows], task.rng) for k, task in enumerate(tasks)]


def _fit(
    events: list[np.ndarray], schedule: VaeSchedule, rng: np.random.Generator, compute: Compute
) -> Params:
    n_folds, width, device = len(events), events[0].shape[1], compute.device
    layers = {
        "encode1": (width, 128), "encode2": (128, 64), "posterior": (64, 2 * LATENT),
        "decode1": (LATENT, 64), "decode2": (64, 128), "rebuild": (128, width),
    }  # fmt: skip
    initial: dict[str, np.ndarray] = {}
    for name, shape in layers.items():
        initial |= dense_layer(rng, name, n_folds, *shape)
    optimizer = Optimizer(initial, device, forgetting=schedule.forgetting)

    # A tenth of each fold's events is set aside to stop on.
    n_held = max(1, min(map(len, events)) // 10)
    held = padded([rows[:n_held] for rows in events], device)
    held_noise = gaussian(rng, (n_folds, n_held, LATENT), device)
    train = padded([rows[n_held:] for rows in events], device)
    counts = np.array([len(rows) - n_held for rows in events])

    batch_size = min(BATCH_SIZE, int(counts.max()))
    steps_per_epoch = math.ceil(counts.max() / batch_size)
    steps = int(min(schedule.most_steps, MOST_EPOCHS * steps_per_epoch))
    steps_per_check = min(
        schedule.most_steps_per_check, schedule.epochs_per_check * steps_per_epoch
    )
    picks = torch.tensor(rng.integers(counts[:, None], size=(steps, n_folds, batch_size)))
    picks, folds = picks.to(device), torch.arange(n_folds, device=device)[:, None]
    noise = gaussian(rng, (steps, n_folds, batch_size, LATENT), device)

    stop = EarlyStop(schedule.patience, schedule.tolerance)
    best = optimizer.weights.detach().clone()
    for step in range(steps):
        batch = partial(_loss, x=train[folds, picks[step]], noise=noise[step])
        optimizer.step(batch, schedule.rate)
        if (step + 1) % steps_per_check == 0:
            current = optimizer.weights.detach()
            if stop.is_best(_loss(optimizer.params(current), held, held_noise).item()):
                best.copy_(current)
            if stop.done or compute.is_late:
                break
    return optimizer.params(best)


def _decode(params: Params, latent: torch.Tensor) -> torch.Tensor:
    hidden = linear(params, "decode2", linear(params, "decode1", latent).relu_()).relu_()
    return linear(params, "rebuild", hidden)


def _loss(params: Params, x: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
    hidden = linear(params, "encode2", linear(params, "encode1", x).relu_()).relu_()
    mean, log_variance = linear(params, "posterior", hidden).chunk(2, dim=-1)
    log_variance = log_variance.clamp(-10, 10)
    rebuilt = _decode(params, mean + (log_variance / 2).exp() * noise)
    divergence = (mean.square() + log_variance.exp() - 1 - log_variance).sum(-1) / 2
    return ((rebuilt - x).square().sum(-1) + divergence).mean()
