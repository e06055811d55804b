"""TabDDPM (arXiv:2209.15421): Gaussian diffusion of numbers, and multinomial of categories."""

import math
from functools import partial

import numpy as np
import torch
from torch import nn

from rarecast.augment.mixed import Draw, Groups, Mixed, fit_and_draw, with_gumbel_noise
from rarecast.augment.space import AuthorsSpace
from rarecast.augment.task import Task
from rarecast.models.compute import Compute

LEVELS = 1000
STRIDE = 10  # sampling visits every tenth level of noise
STEPS = 1000
BATCH_SIZE = 256
HIDDEN = 256
LEARNING_RATE = 3e-3
_WAVES = 32
_WIDEST_SCORE = 5.2  # of scikit-learn's normal quantiles


def tabddpm(tasks: list[Task], compute: Compute, effort: float = 1) -> list[np.ndarray]:
    return fit_and_draw(partial(_fit, math.ceil(effort * STEPS)), tasks, compute)


class _Denoiser(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.rows, self.clock = nn.Linear(width, HIDDEN), nn.Linear(2 * _WAVES, HIDDEN)
        self.rest = nn.Sequential(
            nn.SiLU(), nn.Linear(HIDDEN, HIDDEN), nn.SiLU(), nn.Linear(HIDDEN, width)
        )

    def forward(self, x: torch.Tensor, level: torch.Tensor) -> torch.Tensor:
        angles = level * 1e4 ** -(torch.arange(_WAVES, device=x.device) / _WAVES)
        return self.rest(self.rows(x) + self.clock(torch.cat([angles.sin(), angles.cos()], dim=1)))


def _signal(level: torch.Tensor) -> torch.Tensor:
    """The cosine schedule: the share of a row that is left at this level, from 1 down."""
    angle = (level / LEVELS + 0.008) / 1.008 * math.pi / 2
    return (angle.cos() / math.cos(0.008 / 1.008 * math.pi / 2)).square().clamp(1e-4, 1)


class _Diffusion:
    def __init__(self, mixed: Mixed, device: str) -> None:
        self._parts, self._device = [mixed.numbers.shape[1], mixed.levels.shape[1]], device
        self._groups, self._n_groups = Groups(mixed.widths, device), len(mixed.widths)
        evenly = 1 / np.repeat(mixed.widths, mixed.widths)
        self._uniform = torch.tensor(evenly, dtype=torch.float32, device=device)
        self.denoiser = _Denoiser(sum(self._parts)).to(device)

    def loss(self, x: torch.Tensor) -> torch.Tensor:
        numbers, levels = x.split(self._parts, dim=1)
        level = torch.randint(1, LEVELS + 1, (len(x), 1), device=self._device)
        now, before, noise = _signal(level), _signal(level - 1), torch.randn_like(numbers)
        noisy = self._pick(self._blur(levels, now).log())
        guess, shares = self._guess(now.sqrt() * numbers + (1 - now).sqrt() * noise, noisy, level)
        true, ours = (self._posterior(clean, noisy, now, before) for clean in (levels, shares))
        of_numbers = (guess - noise).square().sum() / max(self._parts[0], 1)
        of_levels = (true.exp() * (true - ours)).sum() / max(self._n_groups, 1)
        return (of_numbers + of_levels) / len(x)

    def draw(self, count: int) -> tuple[torch.Tensor, torch.Tensor]:
        numbers = torch.randn(count, self._parts[0], device=self._device)
        levels = self._pick(self._uniform.log().expand(count, -1))
        for level in torch.arange(LEVELS, 0, -STRIDE, device=self._device).view(-1, 1, 1):
            now, before = _signal(level), _signal(level - STRIDE)
            noise, shares = self._guess(numbers, levels, level)
            # Where little signal is left, this divides the network's error by nearly nothing.
            clean = ((numbers - (1 - now).sqrt() * noise) / now.sqrt()).clamp(
                -_WIDEST_SCORE, _WIDEST_SCORE
            )
            kept = now / before
            mean = before.sqrt() * (1 - kept) * clean + kept.sqrt() * (1 - before) * numbers
            spread = ((1 - kept) * (1 - before) / (1 - now)).sqrt()
            numbers = mean / (1 - now) + spread * torch.randn_like(numbers)
            levels = self._pick(self._posterior(shares, levels, now, before))
        return numbers, levels

    def _guess(
        self, numbers: torch.Tensor, levels: torch.Tensor, level: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The noise in the numbers, and each level's chance of being the clean one."""
        noise, logits = self.denoiser(torch.cat([numbers, levels], 1), level).split(self._parts, 1)
        return noise, self._groups.log_softmax(logits).exp()

    def _blur(self, shares: torch.Tensor, kept: torch.Tensor) -> torch.Tensor:
        return (kept * shares + (1 - kept) * self._uniform).clamp(min=1e-20)

    def _posterior(
        self, clean: torch.Tensor, noisy: torch.Tensor, now: torch.Tensor, before: torch.Tensor
    ) -> torch.Tensor:
        """The log-chance of each level at the earlier time."""
        joint = self._blur(noisy, now / before).log() + self._blur(clean, before).log()
        return self._groups.log_softmax(joint)

    def _pick(self, logits: torch.Tensor) -> torch.Tensor:
        return self._groups.likeliest(with_gumbel_noise(logits))


def _fit(steps: int, task: Task, compute: Compute) -> tuple[Mixed, Draw]:
    mixed = Mixed(AuthorsSpace(task.layout, task.events, task.normals[:0]), task)
    x = torch.tensor(np.hstack([mixed.numbers, mixed.levels]), device=compute.device)
    diffusion = _Diffusion(mixed, compute.device)
    optimizer = torch.optim.AdamW(
        diffusion.denoiser.parameters(), LEARNING_RATE, weight_decay=1e-4, fused=True
    )
    fading = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    for _ in range(steps):
        optimizer.zero_grad()
        diffusion.loss(x[torch.randint(len(x), (BATCH_SIZE,), device=x.device)]).backward()
        optimizer.step()
        fading.step()
        if compute.is_late:
            break
    return mixed, diffusion.draw
