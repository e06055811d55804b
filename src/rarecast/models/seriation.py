"""Orders columns so that related ones lie side by side, where a convolution sees them together."""

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform
from scipy.stats import rankdata

_MOST_ROWS = 5000
_BINS = 8


def seriate(values: np.ndarray, method: str) -> np.ndarray:
    """A permutation of the columns of `values`, which has no missing cell."""
    if method == "none" or values.shape[1] < 3:
        return np.arange(values.shape[1])
    values = values[:: 1 + len(values) // _MOST_ROWS].astype(float)
    if method == "mutual_information":
        return _greedy_chain(_mutual_information(values))
    scaled = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12)
    correlation = np.abs(scaled.T @ scaled / len(values)).clip(0, 1)
    if method == "greedy":
        return _greedy_chain(correlation)
    distances = squareform(1 - correlation, checks=False)
    return leaves_list(linkage(distances, "average", optimal_ordering=True))


def _greedy_chain(likeness: np.ndarray) -> np.ndarray:
    """From the column most like all others, keep adding the unused one most like the last."""
    likeness = likeness - np.diag(np.diag(likeness))
    order = [int(likeness.sum(axis=1).argmax())]
    while len(order) < len(likeness):
        likeness[:, order[-1]] = -np.inf
        order.append(int(likeness[order[-1]].argmax()))
    return np.array(order)


def _mutual_information(values: np.ndarray) -> np.ndarray:
    """Between every two columns' quantile bins, with all the joint tables from one product."""
    n_rows, n_columns = values.shape
    bins = (rankdata(values, "min", axis=0) - 1) * _BINS // n_rows
    one_hot = (bins[:, :, None] == np.arange(_BINS)).reshape(n_rows, -1).astype(np.float32)
    joint, alone = one_hot.T @ one_hot / n_rows, one_hot.mean(axis=0)
    terms = joint * np.log((joint + 1e-12) / (np.outer(alone, alone) + 1e-12))
    return terms.reshape(n_columns, _BINS, n_columns, _BINS).sum(axis=(1, 3))
