"""Trains the network's folds in one pass, with the rows resident on the device."""

from collections.abc import Callable

import numpy as np
import torch
from torch.nn import functional

from rarecast.models.batched import EarlyStop, Optimizer, Params, padded
from rarecast.models.member import Compute, Fold
from rarecast.models.network import Network, forward, initial_weights

EVENT_SHARE = 0.2
LEARNING_RATE = 0.01
WEIGHT_DECAY = 0.05
MOST_CHECKS = 30
_HELD_NORMALS_CHECKED = 1500


class Batches:
    """Draws (folds, rows) batches with a fixed share of events, without leaving the device."""

    def __init__(self, folds: list[Fold], size: int, compute: Compute) -> None:
        trains = [fold.train[np.argsort(~fold.train.y, kind="stable")] for fold in folds]
        events = np.array([rows.y.sum() for rows in trains])[:, None]
        normals = np.array([len(rows) for rows in trains])[:, None] - events
        share = max(EVENT_SHARE, float(events.sum() / (events + normals).sum()))
        is_event = np.arange(size) < np.clip(round(share * size), 1, size - 1)
        drawn_odds = is_event.sum() / (~is_event).sum()
        self.offset = np.array([rows.log_odds for rows in trains]) - np.log(drawn_odds)

        device = compute.device
        self.y = torch.tensor(is_event, dtype=torch.float32, device=device).expand(len(folds), -1)
        self._x = padded([rows.view.dense for rows in trains], device).flatten(0, 1)
        weights = [
            rows.weight / np.where(rows.y, 1, rows.weight[~rows.y].mean()) for rows in trains
        ]
        self._weight = padded(weights, device).flatten()
        fold_start = np.arange(len(folds))[:, None] * max(map(len, trains))
        self._first = torch.tensor(fold_start + np.where(is_event, 0, events), device=device)
        self._count = torch.tensor(np.where(is_event, events, normals), device=device)
        self.generator = torch.Generator(device if device == "cuda" else "cpu")
        self.generator.manual_seed(compute.seed)

    def draw(self) -> tuple[torch.Tensor, torch.Tensor]:
        shape, device = self._first.shape, self._first.device
        lots = torch.randint(2**40, shape, generator=self.generator, device=device)
        rows = self._first + lots % self._count
        return self._x[rows], self._weight[rows]


class Training:
    """One network for each fold, a step that trains them all, and their held-out loss."""

    def __init__(self, folds: list[Fold], batch_size: int, compute: Compute) -> None:
        rng = np.random.default_rng(compute.seed)
        initial = initial_weights(len(folds), folds[0].train.view.dense.shape[1], rng)
        self.optimizer = Optimizer(initial, compute.device, WEIGHT_DECAY)
        self.batches = Batches(folds, batch_size, compute)

        held = [fold.held.sample(_HELD_NORMALS_CHECKED, rng) for fold in folds]
        self._held_x = padded([rows.view.dense for rows in held], compute.device)
        self._held_y = padded([rows.y for rows in held], compute.device)
        self._held_weight = padded([rows.weight for rows in held], compute.device)
        self._offset = padded(list(self.batches.offset[:, None]), compute.device)

    def step(self) -> None:
        x, weight = self.batches.draw()

        def loss(params: Params) -> torch.Tensor:
            logits = forward(params, x)
            return functional.binary_cross_entropy_with_logits(logits, self.batches.y, weight)

        self.optimizer.step(loss, LEARNING_RATE)

    def held_loss(self) -> torch.Tensor:
        logits = forward(self.optimizer.params(self.optimizer.average), self._held_x)
        return functional.binary_cross_entropy_with_logits(
            logits + self._offset, self._held_y, self._held_weight, reduction="sum"
        )


def fit_network(folds: list[Fold], compute: Compute) -> Network:
    n_rows = len(folds[0].train)
    batch_size = int(np.clip(n_rows // 24, 64, 256))
    steps_per_check = int(np.clip(n_rows // batch_size, 8, 30))
    training = Training(folds, batch_size, compute)
    step = replayable(training) if compute.device == "cuda" else training.step

    stop = EarlyStop(patience=3, tolerance=2e-3)
    best = training.optimizer.average.clone()
    for _ in range(MOST_CHECKS):
        for _ in range(steps_per_check):
            step()
        if stop.is_best(training.held_loss().item()):
            best.copy_(training.optimizer.average)
        if stop.done:
            break
    weights = training.optimizer.params(best.cpu())
    return Network({name: w.numpy() for name, w in weights.items()}, training.batches.offset)


def replayable(training: Training) -> Callable[[], None]:
    """The step as one CUDA graph: launching its many tiny kernels costs more than they do."""
    # Capture needs a few real steps first, on a stream of their own.
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            training.step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    graph.register_generator_state(training.batches.generator)
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        training.step()
    return graph.replay
