"""What both studies record of a model's answers."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix, roc_auc_score

from rarecast.metrics.ranking import auprc

_LONE_CALLS = 20


def measure(y: np.ndarray, score: np.ndarray, flagged: np.ndarray) -> dict[str, float]:
    """`y` has both classes. Precision is 0 where nothing is flagged."""
    cleared, false_alarms, missed, caught = confusion_matrix(y, flagged).ravel().tolist()
    recall = caught / (caught + missed)
    return {
        "f1": 2 * caught / (2 * caught + missed + false_alarms),
        "g_mean": (recall * cleared / (cleared + false_alarms)) ** 0.5,
        "recall": recall,
        "precision": caught / max(caught + false_alarms, 1),
        "accuracy": (caught + cleared) / len(y),
        "auprc": auprc(y, score),
        "roc_auc": float(roc_auc_score(y, score)),
        "caught": caught,
        "missed": missed,
        "false_alarms": false_alarms,
        "cleared": cleared,
    }


def scored(score: Callable[[Any], np.ndarray], rows: Any) -> dict[str, Any]:
    """The rows' scores, and the CPU time for a row among them and for one on its own."""
    score(rows[:1])
    started = time.process_time()
    test = score(rows)
    between = time.process_time()
    for _ in range(_LONE_CALLS):
        score(rows[:1])
    return {
        "test": test.tolist(),
        "ms_per_row": 1000 * (between - started) / len(rows),
        "ms_alone": 1000 * (time.process_time() - between) / _LONE_CALLS,
    }
