"""CTGAN (arXiv:1907.00503): a Wasserstein GAN, told in turn to make each level of each category."""

import math
from functools import partial

import numpy as np
import torch
from torch import nn

from rarecast.augment.mixed import Draw, Groups, Mixed, Modal, fit_and_draw, with_gumbel_noise
from rarecast.augment.space import LikeliestSpace
from rarecast.augment.task import Task
from rarecast.models.compute import Compute

EPOCHS = 300
BATCH_SIZE = 500
NOISE = 128
HIDDEN = 256
PACK = 10  # rows that the critic judges together, so that it can see a collapse
PENALTY = 10
TEMPERATURE = 0.2


def ctgan(tasks: list[Task], compute: Compute, effort: float = 1) -> list[np.ndarray]:
    return fit_and_draw(partial(_fit, math.ceil(effort * EPOCHS)), tasks, compute)


class _Conditions:
    """Draws a category at random, and one of its levels. Without any, no condition."""

    def __init__(self, mixed: Mixed, rng: np.random.Generator, device: str) -> None:
        self.width, self._rng, self._device = mixed.levels.shape[1], rng, device
        has_level = mixed.levels.T > 0 if self.width else np.ones((1, len(mixed.levels)), bool)
        self._counts, self._rows = has_level.sum(axis=1), np.nonzero(has_level)[1]
        self._category = np.arange(len(mixed.widths) or 1).repeat(mixed.widths or 1)

    def for_training(self) -> tuple[torch.Tensor, np.ndarray]:
        """Levels by the log of their counts, which shows the rare ones, and a real row of each."""
        levels = self._levels(np.log1p(self._counts), BATCH_SIZE)
        starts = np.cumsum(self._counts) - self._counts
        rows = self._rows[starts[levels] + self._rng.integers(self._counts[levels])]
        return self._one_hot(levels), rows

    def as_in_the_events(self, count: int) -> torch.Tensor:
        return self._one_hot(self._levels(self._counts, count))

    def _levels(self, weights: np.ndarray, count: int) -> np.ndarray:
        shares = weights / np.bincount(self._category, weights)[self._category]
        return self._rng.choice(len(shares), count, p=shares / shares.sum())

    def _one_hot(self, levels: np.ndarray) -> torch.Tensor:
        one_hot = levels[:, None] == np.arange(self.width)
        return torch.tensor(one_hot, dtype=torch.float32, device=self._device)


class _Forger(nn.Module):
    def __init__(self, n_conditions: int, n_outputs: int) -> None:
        super().__init__()
        inputs = [NOISE + n_conditions + depth * HIDDEN for depth in range(3)]
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Linear(width, HIDDEN), nn.BatchNorm1d(HIDDEN), nn.ReLU())
            for width in inputs[:-1]
        )
        self.head = nn.Linear(inputs[-1], n_outputs)

    def forward(self, conditions: torch.Tensor) -> torch.Tensor:
        x = torch.cat(
            [torch.randn(len(conditions), NOISE, device=conditions.device), conditions], 1
        )
        for block in self.blocks:
            x = torch.cat([block(x), x], dim=1)
        return self.head(x)


def _critic(n_inputs: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for width in (n_inputs, HIDDEN):
        layers += [nn.Linear(width, HIDDEN), nn.LeakyReLU(0.2), nn.Dropout(0.5)]
    return nn.Sequential(*layers, nn.Linear(HIDDEN, 1))


def _critic_loss(critic: nn.Module, real: torch.Tensor, forged: torch.Tensor) -> torch.Tensor:
    between = torch.lerp(real, forged, torch.rand_like(real[:, :1])).requires_grad_()
    (slope,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
    penalty = (slope.norm(dim=1) - 1).square().mean()
    return critic(forged).mean() - critic(real).mean() + PENALTY * penalty


def _fit(epochs: int, task: Task, compute: Compute) -> tuple[Modal, Draw]:
    mixed, device = Mixed(LikeliestSpace(task.layout, task.events), task), compute.device
    modal, conditions = Modal(mixed, task.rng), _Conditions(mixed, task.rng, device)
    x = torch.tensor(np.hstack([modal.numbers, modal.levels]), device=device)
    parts, groups = [modal.numbers.shape[1], modal.levels.shape[1]], Groups(modal.widths, device)
    forger = _Forger(conditions.width, x.shape[1]).to(device)
    critic = _critic(PACK * (x.shape[1] + conditions.width)).to(device)
    forging, judging = (
        torch.optim.Adam(model.parameters(), 2e-4, (0.5, 0.9), weight_decay=1e-6, fused=True)
        for model in (forger, critic)
    )

    def packed(*pieces: torch.Tensor) -> torch.Tensor:
        return torch.cat(pieces, dim=1).view(BATCH_SIZE // PACK, -1)

    def forge(wanted: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Packs of rows, and the cross-entropy of the levels that were asked for."""
        places, logits = forger(wanted).split(parts, dim=1)
        levels = groups.log_softmax(with_gumbel_noise(logits) / TEMPERATURE).exp()
        of_categories = groups.log_softmax(logits)[:, parts[1] - conditions.width :]
        return packed(places.tanh(), levels, wanted), -(wanted * of_categories).sum() / BATCH_SIZE

    for _ in range(epochs * max(1, len(x) // BATCH_SIZE)):
        wanted, rows = conditions.for_training()
        with torch.no_grad():
            forged, _ = forge(wanted[torch.as_tensor(task.rng.permutation(BATCH_SIZE))])
        judging.zero_grad()
        _critic_loss(critic, packed(x[rows], wanted), forged).backward()
        judging.step()

        forged, disobedience = forge(conditions.for_training()[0])
        forging.zero_grad()
        (disobedience - critic(forged).mean()).backward(inputs=list(forger.parameters()))
        forging.step()
        if compute.is_late:
            break

    def draw(count: int) -> tuple[torch.Tensor, torch.Tensor]:
        places, logits = forger.eval()(conditions.as_in_the_events(count)).split(parts, dim=1)
        return places.tanh(), groups.likeliest(with_gumbel_noise(logits))

    return modal, draw
