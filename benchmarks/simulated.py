"""A simulated table of any size: 2% events, from a few columns and their products."""

import numpy as np
import pandas as pd
from scipy.special import expit


def simulated(n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n_rows, n_columns), dtype=np.float32)
    signal = x[:, :6].sum(axis=1) / 2 + x[:, 6] * x[:, 7] + np.sin(2 * x[:, 8]) + (x[:, 9] > 1)
    return pd.DataFrame(x).add_prefix("x"), rng.random(n_rows) < expit(1.5 * signal - 7.3)
