"""What both studies record of a model's answers."""

import time
from collections.abc import Callable
from timeit import repeat
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix, roc_auc_score

from rarecast.metrics.ranking import auprc

_WHOLE_CALLS, _LONE_CALLS = 3, 20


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
    """The rows' scores, and the least CPU time for a row among them and for one on its own."""

    def milliseconds(some: Any, calls: int) -> float:
        seconds = repeat(lambda: score(some), timer=time.process_time, repeat=calls, number=1)
        return 1000 * min(seconds) / len(some)

    return {
        "test": score(rows).tolist(),
        "ms_per_row": milliseconds(rows, _WHOLE_CALLS),
        "ms_alone": milliseconds(rows[:1], _LONE_CALLS),
    }
