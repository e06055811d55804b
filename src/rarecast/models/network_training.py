"""A step that trains the network's folds and settings at once, on rows resident on the device.

The leading axis holds each setting's folds in turn.
"""

from dataclasses import dataclass

import numpy as np
import torch

from rarecast.models.batched import Optimizer, Params, padded
from rarecast.models.batches import Batches, resident
from rarecast.models.compute import Compute
from rarecast.models.losses import FOCAL_GRID, LOG_LOSS, Focal, class_weights, focal_losses
from rarecast.models.member import Fold
from rarecast.models.network import forward, initial_weights
from rarecast.models.seriation import seriate

_HELD_ROWS_CHECKED = 1500


@dataclass(frozen=True)
class NetworkSettings:
    seriation: str = "none"
    positional: bool = True
    loss: str = "log"  # the others train the whole focal grid, and keep its best
    copies: int = 1  # of the log-loss network, from other starting weights, to be averaged
    hidden: int = 48
    rate: float = 0.01
    weight_decay: float = 0.05
    patience: int = 3
    most_checks: int = 30

    @property
    def losses(self) -> tuple[Focal, ...]:
        return (LOG_LOSS,) * self.copies if self.loss == "log" else FOCAL_GRID


class Training:
    """A network for each setting and fold, a step that trains them all, and their held-out loss."""

    def __init__(
        self,
        folds: list[Fold],
        orders: np.ndarray,
        settings: NetworkSettings,
        batch_size: int,
        compute: Compute,
    ) -> None:
        rng = np.random.default_rng(compute.seed)
        losses, device = settings.losses, compute.device
        self._rate, self._n_settings = settings.rate, len(losses)
        trains = [fold.train for fold in folds]
        helds = [fold.held.sample(_HELD_ROWS_CHECKED, rng) for fold in folds]
        initial = initial_weights(
            len(losses) * len(folds),
            orders.shape[1],
            rng,
            settings.hidden,
            settings.positional,
        )
        self.optimizer = Optimizer(initial, device, settings.weight_decay)
        self.best = self._by_setting(self.optimizer.average.clone())
        self.batches = Batches(trains, orders, len(losses), batch_size, compute)

        # The weight of each class, normal then event, in each network's loss.
        is_event = self.batches.is_event
        drawn = np.bincount(is_event) / batch_size
        emphasis = np.array(
            [_emphasis(loss, settings.loss, rows.y, drawn) for loss in losses for rows in trains]
        )
        pull = emphasis * drawn
        log_odds = np.tile([rows.log_odds for rows in trains], len(losses))
        self.offset = (log_odds - np.log(pull[:, 1] / pull[:, 0])).reshape(len(losses), -1)

        self._y = padded([is_event], device)
        self._emphasis = padded(list(emphasis[:, is_event.astype(int)]), device)
        gammas = [np.array([loss.gamma]) for loss in losses for _ in folds]
        self._gamma = None if settings.loss == "log" else padded(gammas, device)

        self._held_x = resident(helds, orders, device).repeat(len(losses), 1, 1)
        helds *= len(losses)
        self._held_y = padded([rows.y for rows in helds], device)
        if settings.loss == "log":
            # Judged as it will serve: corrected to the true event rate, on rows at that rate.
            shift, weights = self.offset.ravel(), [rows.weight for rows in helds]
        else:
            # A focal logit is no log-odds, so it is judged by its own loss.
            shift = np.zeros(len(helds))
            weights = [
                rows.weight * (shares / np.bincount(rows.y, rows.weight))[rows.y.astype(int)]
                for rows, shares in zip(helds, pull, strict=True)
            ]
        self._held_shift = padded(list(shift[:, None]), device)
        self._held_weight = padded(weights, device)

    def step(self) -> None:
        x, weight = self.batches.draw()

        def loss(params: Params) -> torch.Tensor:
            losses = focal_losses(forward(params, x), self._y, self._gamma)
            return (losses * (weight * self._emphasis)).mean()

        self.optimizer.step(loss, self._rate)

    def held_losses(self) -> torch.Tensor:
        """Each setting's loss, pooled over its folds."""
        logits = forward(self.optimizer.params(self.optimizer.average), self._held_x)
        losses = focal_losses(logits + self._held_shift, self._held_y, self._gamma)
        return (losses * self._held_weight).view(self._n_settings, -1).sum(1)

    def keep(self, setting: int) -> None:
        """Make a setting's present weights its best."""
        for name, values in self._by_setting(self.optimizer.average).items():
            self.best[name][setting] = values[setting]

    def _by_setting(self, flat: torch.Tensor) -> Params:
        """Views of `flat`, each (settings, folds, ...)."""
        params = self.optimizer.params(flat)
        return {
            name: values.unflatten(0, (self._n_settings, -1)) for name, values in params.items()
        }


def column_orders(folds: list[Fold], seriation: str) -> np.ndarray:
    orders = [seriate(fold.train.view.dense, seriation) for fold in folds]
    width = max(map(len, orders))
    return np.array([np.pad(o, (0, width - len(o)), constant_values=-1) for o in orders])


def _emphasis(loss: Focal, name: str, y: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """Class weights for batches that hold the `drawn` shares, to act as the paper's do on `y`."""
    if name == "log":
        return np.ones(2)
    weights = class_weights(y, class_balanced=name == "class_balanced")
    pull = weights * np.bincount(y) * [1 - loss.alpha, loss.alpha]
    return pull / pull.sum() / drawn
