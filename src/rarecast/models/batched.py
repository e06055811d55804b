"""One small network for each fold, trained as one: every tensor has a leading fold axis."""

import math
from collections.abc import Callable

import numpy as np
import torch

Params = dict[str, torch.Tensor]


def dense_layer(rng: np.random.Generator, name: str, *shape: int) -> dict[str, np.ndarray]:
    """A weight of `shape`, (..., inputs, outputs), and its bias."""
    *leading, inputs, outputs = shape
    return {
        f"{name}.weight": rng.uniform(-1, 1, shape) / math.sqrt(inputs),
        f"{name}.bias": np.zeros((*leading, 1, outputs)),
    }


def linear(params: Params, name: str, x: torch.Tensor) -> torch.Tensor:
    """(folds, rows, inputs) to (folds, rows, outputs)."""
    return torch.baddbmm(params[f"{name}.bias"], x, params[f"{name}.weight"])


def padded(blocks: list[np.ndarray], device: str) -> torch.Tensor:
    """The folds' arrays stacked on the device, the shorter ones ending in zeros."""
    shape = (len(blocks), max(map(len, blocks)), *blocks[0].shape[1:])
    stack = torch.zeros(shape, device=device)
    for fold, block in enumerate(blocks):
        stack[fold, : len(block)] = torch.tensor(block)
    return stack


def gaussian(rng: np.random.Generator, shape: tuple[int, ...], device: str) -> torch.Tensor:
    return torch.tensor(rng.standard_normal(shape, dtype=np.float32), device=device)


class Optimizer:
    """AdamW over all weights as one vector, with a running average of them.

    torch.optim takes over a second to import and updates tensor by tensor, which would be most
    of a small table's fit.
    """

    def __init__(
        self,
        initial: dict[str, np.ndarray],
        device: str,
        weight_decay: float = 0.0,
        forgetting: float = 0.01,  # 1 - Adam's second beta
    ) -> None:
        self._shapes = {name: values.shape for name, values in initial.items()}
        flat = np.concatenate([values.ravel() for values in initial.values()])
        self.weights = torch.tensor(flat, dtype=torch.float32, device=device, requires_grad=True)
        self.average = self.weights.detach().clone()
        self._momentum = torch.zeros_like(self.average)
        self._power = torch.zeros_like(self.average)
        self._steps = torch.zeros((), device=device)
        self._weight_decay, self._forgetting = weight_decay, forgetting

    def params(self, flat: torch.Tensor) -> Params:
        pieces = flat.split([math.prod(shape) for shape in self._shapes.values()])
        named = zip(self._shapes.items(), pieces, strict=True)
        return {name: piece.view(shape) for (name, shape), piece in named}

    def keep(self, models: np.ndarray) -> None:
        """Go on with only these places of the leading axis."""

        def kept(flat: torch.Tensor) -> torch.Tensor:
            return torch.cat([one[models].ravel() for one in self.params(flat.detach()).values()])

        self.weights = kept(self.weights).requires_grad_()
        self.average, self._momentum, self._power = map(
            kept, (self.average, self._momentum, self._power)
        )
        self._shapes = {name: (len(models), *shape[1:]) for name, shape in self._shapes.items()}

    def step(self, loss: Callable[[Params], torch.Tensor], rate: float) -> None:
        """Stays on the device and changes tensors in place, so a CUDA graph can replay it."""
        with torch.enable_grad():
            (gradient,) = torch.autograd.grad(loss(self.params(self.weights)), self.weights)
        with torch.no_grad():
            self._steps += 1
            self._momentum.lerp_(gradient, 0.1 / (1 - 0.9**self._steps))
            unbiased = self._forgetting / (1 - (1 - self._forgetting) ** self._steps)
            self._power.lerp_(gradient.square_(), unbiased)
            self.weights.mul_(1 - rate * self._weight_decay)
            self.weights.addcdiv_(self._momentum, self._power.sqrt().add_(1e-8), value=-rate)
            # The average spans about the last fifth of the steps so far.
            self.average.lerp_(self.weights, 5 / (self._steps + 4))


class EarlyStop:
    """Tracks a loss pooled over folds, and says when it has stopped improving."""

    def __init__(self, patience: int, tolerance: float = 1e-3) -> None:
        self._patience = patience
        self._tolerance = tolerance
        self._best = math.inf
        self._last_real_gain = math.inf
        self._waited = 0

    def is_best(self, loss: float) -> bool:
        if loss < self._last_real_gain * (1 - self._tolerance):
            self._last_real_gain, self._waited = loss, 0
        else:
            self._waited += 1
        improved = loss < self._best
        self._best = min(loss, self._best)
        return improved

    @property
    def done(self) -> bool:
        return self._waited >= self._patience
