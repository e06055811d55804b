"""The network against plain PyTorch on the same card, and whole fits on each device. `make gpu`."""

import sys
import time

import numpy as np
import torch
from plain_network import train_plainly
from scoreboard import Scoreboard
from simulated import simulated
from sklearn.metrics import average_precision_score

from rarecast import RareEventClassifier
from rarecast.models.compute import Compute
from rarecast.models.features import View
from rarecast.models.member import Fold, Rows, held_out_logits
from rarecast.models.network_fitting import batch_plan, fit_network
from rarecast.models.network_training import NetworkSettings


def timed(job):
    started = time.perf_counter()
    result = job()
    torch.cuda.synchronize()
    return time.perf_counter() - started, result


def network(board):
    """Both take the same number of steps, on all rows. Copying the rows to the card is timed."""
    X, y = simulated(1_000_000, 100)
    rows = Rows(View(np.empty((len(y), 0)), np.ascontiguousarray(X)), y, np.ones(len(y)))
    part = np.arange(len(y)) % 5
    folds = [Fold(rows[part != fold], rows[part == fold]) for fold in range(5)]
    held_y = np.concatenate([fold.held.y for fold in folds])
    settings, compute = NetworkSettings(patience=10**6), Compute("cuda", 1, 0)
    batch_size, steps_per_check = batch_plan(len(folds[0].train), "cuda")
    steps = steps_per_check * settings.most_checks

    # Neither side pays for starting CUDA and its libraries.
    train_plainly(folds[0], settings, batch_size, 10, "cuda")
    fit_network(folds, compute, NetworkSettings(most_checks=1))
    ours, model = timed(lambda: fit_network(folds, compute, settings))
    plain, logits = timed(
        lambda: [train_plainly(fold, settings, batch_size, steps, "cuda") for fold in folds]
    )
    board.note(f"network, 5 folds of {steps} steps of {batch_size} rows, s", ours)
    board.note("plain PyTorch, the same, s", plain)
    board.at_least("times faster", plain / ours, 10)
    board.note("network, AUPRC", average_precision_score(held_y, held_out_logits(model, folds)))
    board.note("plain PyTorch, AUPRC", average_precision_score(held_y, np.concatenate(logits)))


def whole_fit(board, n_rows, n_columns, device):
    X, y = simulated(n_rows, n_columns)
    seconds, model = timed(lambda: RareEventClassifier(device=device, random_state=0).fit(X, y))
    figure = model.evaluate().overall.auprc
    board.note(f"fit, {n_rows:,} by {n_columns}, {device} (AUPRC {figure:.3f}), s", seconds)


def main():
    if not torch.cuda.is_available():
        sys.exit("This benchmark needs a GPU, and torch finds none.")
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    board = Scoreboard()
    network(board)
    for shape in ((2000, 20), (30_000, 30), (1_000_000, 100)):
        for device in ("cpu", "cuda", "auto"):
            whole_fit(board, *shape, device)
    board.exit()


if __name__ == "__main__":
    main()
