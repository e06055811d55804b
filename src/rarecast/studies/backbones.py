"""Each part of the paper's network on its own, widened to about as many weights as the whole."""

from collections.abc import Callable
from functools import partial

import torch
from torch import nn

from rarecast.paper.network import Hybrid, Layers, Setting, head, position_table, transformer_block


class _Convolutional(Layers):
    def __init__(self, n_columns: int, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv1d(1, width, 3, padding="same"),
            nn.ReLU(),
            nn.MaxPool1d(2, ceil_mode=True),
            nn.Conv1d(width, width, 3, padding="same"),
            nn.ReLU(),
            nn.Flatten(),
            head((n_columns + 1) // 2 * width),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.layers(x[:, None])[:, 0]


class _Attentive(Layers):
    def __init__(self, n_columns: int, width: int) -> None:
        super().__init__()
        self.token, self.position = nn.Linear(1, width), position_table(n_columns, width)
        self.transformer, self.head = transformer_block(width, 2 * width), head(width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        tokens = self.transformer(self.token(x[:, :, None]) + self.position)
        return self.head(tokens.mean(dim=1))[:, 0]


class _Recurrent(Layers):
    def __init__(self, n_columns: int, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(1, width, batch_first=True, bidirectional=True)
        self.head = head(2 * width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        _, (final, _) = self.lstm(x[:, :, None])
        return self.head(torch.cat(final.unbind(), dim=1))[:, 0]


BACKBONES = {"CNN": _Convolutional, "transformer": _Attentive, "BiLSTM": _Recurrent}


def builder(backbone: str, n_columns: int, setting: Setting) -> Callable[[], Layers]:
    hybrid = partial(Hybrid, n_columns, setting.width, setting.positional)
    if backbone not in BACKBONES:
        return hybrid
    wanted = count_weights(hybrid)
    # In fours, for the heads of attention.
    widths = (partial(BACKBONES[backbone], n_columns, width) for width in range(4, 260, 4))
    return min(widths, key=lambda build: abs(count_weights(build) - wanted))


def count_weights(build: Callable[[], Layers]) -> int:
    with torch.device("meta"):
        return sum(weight.numel() for weight in build().parameters())
