"""The paper's CNN-transformer-BiLSTM, with a token for every two columns, and its training."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import nn

from rarecast.models.batched import EarlyStop
from rarecast.models.compute import Compute, seeded
from rarecast.models.losses import Focal, class_weights, focal_losses

WIDTHS = (64, 32, 128)  # the paper's own first
BATCH_SIZE = 32
LEARNING_RATE = 1e-3
EPOCHS = 20
PATIENCE = 5
DROPOUT = 0.3
_TOKENS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Setting:
    width: int
    loss: Focal
    positional: bool
    class_balanced: bool
    epochs: int = EPOCHS


class Layers(nn.Module):
    """From (rows, columns) to a logit for each row."""

    def logits(self, x: torch.Tensor) -> torch.Tensor:
        self.eval()
        with torch.no_grad():
            return torch.cat([self(rows) for rows in x.split(1 + _TOKENS_AT_ONCE // x.shape[1])])

    def risk(self, x: np.ndarray) -> np.ndarray:
        return self.logits(torch.tensor(x)).double().sigmoid().numpy()


def position_table(n_tokens: int, width: int) -> nn.Parameter:
    return nn.Parameter(0.02 * torch.randn(n_tokens, width))


def transformer_block(width: int, hidden: int = 128) -> nn.Module:
    return nn.TransformerEncoderLayer(width, 4, hidden, dropout=0, batch_first=True)


def head(n_inputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(n_inputs, 64), nn.ReLU(), nn.Dropout(DROPOUT), nn.Linear(64, 1))


class Hybrid(Layers):
    def __init__(self, n_columns: int, width: int, positional: bool) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(1, width, kernel_size=3, padding="same")
        self.pool = nn.MaxPool1d(2, ceil_mode=True)
        position = position_table((n_columns + 1) // 2, width)
        self.position = position if positional else None
        self.transformer = transformer_block(width)
        self.lstm = nn.LSTM(width, width, batch_first=True, bidirectional=True)
        self.head = head(2 * width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        tokens = self.pool(self.convolution(x[:, None]).relu()).transpose(1, 2)
        if self.position is not None:
            tokens = tokens + self.position
        _, (final, _) = self.lstm(self.transformer(tokens))
        return self.head(torch.cat(final.unbind(), dim=1))[:, 0]


@dataclass(frozen=True)
class PaperNetwork:
    weights: dict[str, np.ndarray]

    def risk(self, x: np.ndarray) -> np.ndarray:
        # On the meta device, building the layers draws nothing from the caller's generator.
        with torch.device("meta"):
            width = len(self.weights["convolution.bias"])
            layers = Hybrid(x.shape[1], width, "position" in self.weights)
        state = {name: torch.tensor(values) for name, values in self.weights.items()}
        layers.load_state_dict(state, assign=True)
        return layers.risk(x)


Sample = tuple[np.ndarray, np.ndarray]  # scaled rows, and their labels


def fit_paper_network(
    train: Sample, validation: Sample, setting: Setting, compute: Compute
) -> PaperNetwork:
    build = partial(Hybrid, train[0].shape[1], setting.width, setting.positional)
    layers = train_layers(build, train, validation, setting, compute)
    return PaperNetwork({name: values.numpy() for name, values in layers.state_dict().items()})


def train_layers(
    build: Callable[[], Layers],
    train: Sample,
    validation: Sample,
    setting: Setting,
    compute: Compute,
) -> Layers:
    """They come back on the CPU, as they were at their best epoch."""
    # At batch 32, a step costs the GPU its launches, which only many tokens outweigh.
    return compute.placed(
        partial(_train, build, train, validation, setting), gpu_is_faster=train[0].shape[1] >= 16
    )


def _train(
    build: Callable[[], Layers],
    train: Sample,
    validation: Sample,
    setting: Setting,
    compute: Compute,
) -> Layers:
    on_device = partial(torch.tensor, dtype=torch.float32, device=compute.device)
    x, y, held_x, held_y = map(on_device, (*train, *validation))
    alpha, gamma = setting.loss.alpha, setting.loss.gamma
    normal, event = class_weights(train[1], class_balanced=setting.class_balanced)

    def loss(logits: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
        weight = truth * float(alpha * event) + (1 - truth) * float((1 - alpha) * normal)
        return (weight * focal_losses(logits, truth, gamma)).mean()

    with seeded(compute):
        layers = build().to(x.device)
        optimizer = torch.optim.Adam(layers.parameters(), LEARNING_RATE, fused=True)
        stop, best = EarlyStop(PATIENCE, tolerance=0), layers.state_dict()
        for _ in range(setting.epochs):
            layers.train()
            for rows in torch.randperm(len(x), device=x.device).split(BATCH_SIZE):
                optimizer.zero_grad()
                loss(layers(x[rows]), y[rows]).backward()
                optimizer.step()
                if compute.is_late:
                    break
            if stop.is_best(loss(layers.logits(held_x), held_y).item()):
                best = copy.deepcopy(layers.state_dict())
            if stop.done or compute.is_late:
                break
    layers.load_state_dict(best)
    return layers.cpu()
