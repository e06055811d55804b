"""The CNN-transformer-BiLSTM, written over a leading fold axis.

Shapes: K folds, B rows, D columns, T tokens, W token width.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from rarecast.models.batched import Params, dense_layer, linear
from rarecast.models.features import View

EMBEDDING = 4
TOKENS = 4
POOL = 2
WIDTH = 24
_ROWS_AT_ONCE = 1024


def initial_weights(
    n_folds: int, n_columns: int, rng: np.random.Generator, hidden: int, positional: bool
) -> dict[str, np.ndarray]:
    window = math.ceil(n_columns / (TOKENS * POOL))
    each_column = (n_folds, 1, EMBEDDING, n_columns)
    return {
        "embed.slope": rng.choice([-1, 1], each_column) * rng.uniform(0.5, 1, each_column),
        "embed.offset": rng.normal(0, 0.7, each_column),
        **dense_layer(rng, "convolution", n_folds, window * EMBEDDING, WIDTH),
        **({"position": rng.normal(0, 0.1, (n_folds, TOKENS, 1, WIDTH))} if positional else {}),
        **dense_layer(rng, "attend", n_folds, WIDTH, 3 * WIDTH),
        **dense_layer(rng, "expand", n_folds, WIDTH, WIDTH),
        **dense_layer(rng, "contract", n_folds, WIDTH, WIDTH),
        **dense_layer(rng, "lstm", n_folds, 2, WIDTH + WIDTH // 2, 2 * WIDTH),
        **dense_layer(rng, "skip", n_folds, n_columns * EMBEDDING, hidden),
        **dense_layer(rng, "summary", n_folds, WIDTH, hidden),
        **dense_layer(rng, "output", n_folds, hidden, 1),
    }


def forward(params: Params, x: torch.Tensor) -> torch.Tensor:
    """(K, B, D) normal scores to (K, B) logits."""
    embedded = torch.addcmul(params["embed.offset"], x.unsqueeze(2), params["embed.slope"]).relu_()
    summary = _bilstm(params, _transformer(params, _tokens(params, embedded)))
    hidden = linear(params, "skip", embedded.flatten(2)) + linear(params, "summary", summary)
    return linear(params, "output", hidden.relu_()).squeeze(-1)


def _tokens(params: Params, embedded: torch.Tensor) -> torch.Tensor:
    """A convolution whose stride is its window, then max-pooling: (K, T, B, W)."""
    K, B, _, D = embedded.shape
    windows = functional.pad(embedded, (0, -D % (TOKENS * POOL)))
    windows = windows.view(K, B, EMBEDDING, TOKENS, POOL, -1).permute(0, 4, 3, 1, 2, 5)
    convolved = linear(params, "convolution", windows.reshape(K, POOL * TOKENS * B, -1))
    left, right = convolved.view(K, POOL, TOKENS, B, WIDTH).unbind(1)
    pooled = (left + (right - left).relu_()).relu_()
    return pooled + params["position"] if "position" in params else pooled


def _transformer(params: Params, tokens: torch.Tensor) -> torch.Tensor:
    K, T, B, W = tokens.shape
    query, key, value = (
        linear(params, "attend", tokens.view(K, T * B, W)).view(K, T, B, 3, W).unbind(3)
    )
    attention = ((query.unsqueeze(2) * key.unsqueeze(1)).sum(-1) / math.sqrt(W)).softmax(2)
    mixed = (tokens + (attention.unsqueeze(-1) * value.unsqueeze(1)).sum(2)).view(K, T * B, W)
    mixed = mixed + linear(params, "contract", linear(params, "expand", mixed).relu_())
    return mixed.view(K, T, B, W)


def _bilstm(params: Params, tokens: torch.Tensor) -> torch.Tensor:
    """Both directions' final states, (K, B, W). The directions ride on the fold axis."""
    K, T, B, W = tokens.shape
    both_ways = torch.stack([tokens, tokens.flip(1)], dim=1).view(2 * K, T, B, W)
    lstm = {name: params[name].flatten(0, 1) for name in ("lstm.weight", "lstm.bias")}
    state = cell = tokens.new_zeros(2 * K, B, W // 2)
    for token in both_ways.unbind(1):
        gates = linear(lstm, "lstm", torch.cat([token, state], dim=-1)).sigmoid()
        enter, keep, emit, candidate = gates.chunk(4, dim=-1)
        cell = keep * cell + enter * (2 * candidate - 1)
        state = emit * cell.tanh()
    return state.view(K, 2, B, W // 2).transpose(1, 2).reshape(K, B, W)


def arranged(dense: np.ndarray, order: np.ndarray, device: str) -> torch.Tensor:
    """The columns in a fold's order. Where it has fewer than another fold, -1 gives zeros."""
    columns = dense.take(order, axis=1)
    columns[:, order < 0] = 0
    return torch.as_tensor(columns, device=device)


@dataclass(frozen=True)
class Network:
    weights: dict[str, np.ndarray]  # each (copies, folds, ...); the copies' logits are averaged
    orders: np.ndarray  # (folds, columns)
    offset: np.ndarray  # for each fold, undoes the batches' inflated event rate

    def logit(self, view: View, fold: int) -> np.ndarray:
        params = {name: torch.tensor(values[:, fold]) for name, values in self.weights.items()}
        copies = len(params["output.bias"])
        x = arranged(view.dense, self.orders[fold], "cpu")
        with torch.inference_mode():
            logits = [
                forward(params, chunk.expand(copies, -1, -1)).mean(0)
                for chunk in x.split(_ROWS_AT_ONCE)
            ]
        return torch.cat(logits).numpy() + self.offset[fold]
