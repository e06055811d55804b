"""The network as one would first write it: torch.nn layers, and one fold after another.

It is a fair baseline: the same layers and sizes, rows resident on the device, no DataLoader, and
the fused optimiser.
"""

import math

import torch
from torch import nn

from rarecast.models.batches import EVENT_SHARE
from rarecast.models.network import EMBEDDING, POOL, TOKENS, WIDTH


class PlainNetwork(nn.Module):
    def __init__(self, n_columns, hidden):
        super().__init__()
        window = math.ceil(n_columns / (TOKENS * POOL))
        self.slope = nn.Parameter(torch.randn(EMBEDDING, n_columns))
        self.offset = nn.Parameter(0.7 * torch.randn(EMBEDDING, n_columns))
        self.tokens = nn.Sequential(
            nn.ZeroPad1d((0, window * TOKENS * POOL - n_columns)),
            nn.Conv1d(EMBEDDING, WIDTH, window, stride=window),
            nn.MaxPool1d(POOL),
            nn.ReLU(),
        )
        self.position = nn.Parameter(0.1 * torch.randn(TOKENS, WIDTH))
        self.transformer = nn.TransformerEncoderLayer(WIDTH, 1, WIDTH, 0, batch_first=True)
        self.lstm = nn.LSTM(WIDTH, WIDTH // 2, batch_first=True, bidirectional=True)
        self.head = nn.Sequential(
            nn.Linear(EMBEDDING * n_columns + WIDTH, hidden), nn.ReLU(), nn.Linear(hidden, 1)
        )

    def forward(self, x):
        embedded = (x[:, None] * self.slope + self.offset).relu()
        tokens = self.transformer(self.tokens(embedded).transpose(1, 2) + self.position)
        _, (final, _) = self.lstm(tokens)
        return self.head(torch.cat([embedded.flatten(1), *final], dim=1))[:, 0]


def train_plainly(fold, settings, batch_size, steps, device):
    """The fold's held-out logits."""
    x = torch.as_tensor(fold.train.view.dense, device=device)
    is_event = torch.as_tensor(fold.train.y, device=device)
    n_events = round(EVENT_SHARE * batch_size)
    pools = [(is_event.nonzero()[:, 0], n_events)]
    pools.append(((~is_event).nonzero()[:, 0], batch_size - n_events))
    y = (torch.arange(batch_size, device=device) < n_events).float()

    network = PlainNetwork(x.shape[1], settings.hidden).to(device)
    optimizer = torch.optim.AdamW(
        network.parameters(), settings.rate, weight_decay=settings.weight_decay, fused=True
    )
    for _ in range(steps):
        rows = [pool[torch.randint(len(pool), (count,), device=device)] for pool, count in pools]
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(network(x[torch.cat(rows)]), y).backward()
        optimizer.step()
    with torch.no_grad():
        held = torch.as_tensor(fold.held.view.dense, device=device)
        return torch.cat([network.eval()(rows) for rows in held.split(20_000)]).cpu().numpy()
