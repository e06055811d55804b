"""Runs the network's training on the device that suits it, until it stops improving."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from rarecast.metrics.ranking import auprc
from rarecast.models.batched import EarlyStop
from rarecast.models.compute import Compute
from rarecast.models.member import Fold, held_out_logits
from rarecast.models.network import Network
from rarecast.models.network_training import NetworkSettings, Training, column_orders

_FULL_BATCH = 256
# Below this, the CPU is done before the GPU has started up.
_ROWS_FOR_GPU = 3000


def fit_network(folds: list[Fold], compute: Compute, settings: NetworkSettings) -> Network:
    work = len(folds[0].train) * len(settings.losses)
    network, offsets = compute.placed(
        partial(_train, folds, settings), gpu_is_faster=work >= _ROWS_FOR_GPU
    )
    if settings.loss == "log":
        return network
    y = np.concatenate([fold.held.y for fold in folds])
    weight = np.concatenate([fold.held.weight for fold in folds])
    grid = [
        Network({name: w[[index]] for name, w in network.weights.items()}, network.orders, offset)
        for index, offset in enumerate(offsets)
    ]
    return max(grid, key=lambda one: auprc(y, held_out_logits(one, folds), weight))


def batch_plan(n_rows: int, device: str) -> tuple[int, int]:
    """The batch size, and the steps between checks. A GPU takes a large batch in the same time."""
    size = int(np.clip(n_rows // 24, 64, _FULL_BATCH))
    if device == "cuda":
        size = int(np.clip(n_rows // 100, size, 1024))
    return size, int(np.clip(n_rows // size, 8, 100 if device == "cuda" else 30))


def _train(
    folds: list[Fold], settings: NetworkSettings, compute: Compute
) -> tuple[Network, np.ndarray]:
    batch_size, steps_per_check = batch_plan(len(folds[0].train), compute.device)
    orders = column_orders(folds, settings.seriation)
    # Full batches lose little as two halves, which two cores can share. The split must not depend
    # on the cores, or the model would.
    in_halves = compute.device == "cpu" and batch_size == _FULL_BATCH
    parts = [
        Training(
            [folds[fold] for fold in part],
            orders[part],
            settings,
            batch_size,
            replace(compute, seed=compute.seed + int(part[0])),
        )
        for part in np.array_split(np.arange(len(folds)), 1 + in_halves)
    ]
    steps = [replayable(part) if compute.device == "cuda" else part.step for part in parts]

    def advance(index: int) -> list[float]:
        for _ in range(steps_per_check):
            steps[index]()
        return parts[index].held_losses().tolist()  # the loop's only wait for the device

    stops = [EarlyStop(settings.patience, tolerance=2e-3) for _ in settings.losses]
    for _ in range(settings.most_checks):
        for index, loss in enumerate(np.sum(compute.map(advance, range(len(parts))), axis=0)):
            if stops[index].is_best(loss):
                for part in parts:
                    part.keep(index)
        if compute.is_late or all(stop.done for stop in stops):
            break
    weights = {
        name: torch.cat([part.best[name] for part in parts], dim=1).cpu().numpy()
        for name in parts[0].best
    }
    offsets = np.hstack([part.offset for part in parts])
    return Network(weights, orders, offsets[0]), offsets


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
