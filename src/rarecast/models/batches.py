"""The network's training rows, resident on the device, and the batches drawn from them."""

import numpy as np
import torch

from rarecast.models.batched import padded
from rarecast.models.compute import Compute
from rarecast.models.member import Rows
from rarecast.models.network import arranged

EVENT_SHARE = 0.2


def resident(parts: list[Rows], orders: np.ndarray, device: str) -> torch.Tensor:
    """(folds, rows, columns), each fold's columns in its own order."""
    stack = torch.zeros(len(parts), max(map(len, parts)), orders.shape[1], device=device)
    for fold, (rows, order) in enumerate(zip(parts, orders, strict=True)):
        stack[fold, : len(rows)] = arranged(rows.view.dense, order, device)
    return stack


class Batches:
    """Draws batches with a fixed share of events, without leaving the device."""

    def __init__(
        self, trains: list[Rows], orders: np.ndarray, n_settings: int, size: int, compute: Compute
    ) -> None:
        events = np.array([rows.y.sum() for rows in trains])[:, None]
        normals = np.array([len(rows) for rows in trains])[:, None] - events
        share = max(EVENT_SHARE, float(events.sum() / (events + normals).sum()))
        self.is_event = np.arange(size) < np.clip(round(share * size), 1, size - 1)

        device = compute.device
        self._x = resident(trains, orders, device).flatten(0, 1)
        weights = [
            rows.weight / np.where(rows.y, 1, rows.weight[~rows.y].mean()) for rows in trains
        ]
        self._weight = padded(weights, device).flatten()

        # Each fold's events, then its normal rows, as positions in the stack.
        longest = max(map(len, trains))
        by_class = [np.argsort(~r.y, kind="stable") + k * longest for k, r in enumerate(trains)]
        self._by_class = torch.tensor(np.concatenate(by_class), device=device)
        fold_start = np.cumsum([0, *map(len, trains[:-1])])[:, None]
        first = fold_start + np.where(self.is_event, 0, events)
        self._first, self._count = (
            torch.tensor(np.tile(values, (n_settings, 1)), device=device)
            for values in (first, np.where(self.is_event, events, normals))
        )
        self.generator = torch.Generator(device if device == "cuda" else "cpu")
        self.generator.manual_seed(compute.seed)

    def draw(self) -> tuple[torch.Tensor, torch.Tensor]:
        shape, device = self._first.shape, self._first.device
        lots = torch.randint(2**40, shape, generator=self.generator, device=device)
        rows = self._by_class[self._first + lots % self._count]
        return self._x[rows], self._weight[rows]
