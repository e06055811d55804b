"""TVAE (arXiv:1907.00503): a VAE on CTGAN's encoding, with learned output variances."""

import math
from functools import partial

import numpy as np
import torch
from torch import nn

from rarecast.augment.mixed import Draw, Groups, Mixed, Modal, fit_and_draw
from rarecast.augment.space import LikeliestSpace
from rarecast.augment.task import Task
from rarecast.models.compute import Compute

EPOCHS = 300
BATCH_SIZE = 500
HIDDEN = LATENT = 128
_REBUILDING_WEIGHT = 2


def tvae(tasks: list[Task], compute: Compute, effort: float = 1) -> list[np.ndarray]:
    return fit_and_draw(partial(_fit, math.ceil(effort * EPOCHS)), tasks, compute)


def _perceptron(inputs: int, outputs: int) -> nn.Sequential:
    layers = nn.Linear(inputs, HIDDEN), nn.Linear(HIDDEN, HIDDEN), nn.Linear(HIDDEN, outputs)
    return nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])


def _fit(epochs: int, task: Task, compute: Compute) -> tuple[Modal, Draw]:
    modal, device = (
        Modal(Mixed(LikeliestSpace(task.layout, task.events), task), task.rng),
        compute.device,
    )
    x = torch.tensor(np.hstack([modal.numbers, modal.levels]), device=device)
    parts, groups = [modal.numbers.shape[1], modal.levels.shape[1]], Groups(modal.widths, device)
    encoder = _perceptron(x.shape[1], 2 * LATENT).to(device)
    decoder = _perceptron(LATENT, x.shape[1]).to(device)
    spread = nn.Parameter(torch.full((parts[0],), 0.1, device=device))
    weights = [*encoder.parameters(), *decoder.parameters(), spread]
    optimizer = torch.optim.Adam(weights, weight_decay=1e-5, fused=True)

    def loss(batch: torch.Tensor) -> torch.Tensor:
        mean, log_variance = encoder(batch).chunk(2, dim=1)
        latent = mean + (log_variance / 2).exp() * torch.randn_like(mean)
        places, logits = decoder(latent).split(parts, dim=1)
        true_places, true_levels = batch.split(parts, dim=1)
        of_numbers = ((true_places - places.tanh()) / spread).square() / 2 + spread.log()
        rebuilding = of_numbers.sum() - (true_levels * groups.log_softmax(logits)).sum()
        divergence = (mean.square() + log_variance.exp() - 1 - log_variance).sum() / 2
        return (_REBUILDING_WEIGHT * rebuilding + divergence) / len(batch)

    for _ in range(epochs):
        for rows in torch.randperm(len(x), device=device).split(BATCH_SIZE):
            optimizer.zero_grad()
            loss(x[rows]).backward()
            optimizer.step()
            spread.data.clamp_(0.01, 1)
        if compute.is_late:
            break

    def draw(count: int) -> tuple[torch.Tensor, torch.Tensor]:
        places, logits = decoder(torch.randn(count, LATENT, device=device)).split(parts, dim=1)
        noisy = places.tanh() + spread * torch.randn_like(places)
        return noisy.clamp(-1, 1), groups.likeliest(logits)

    return modal, draw
