"""Where a fit runs, and on how many threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from joblib import effective_n_jobs
from sklearn.utils import check_random_state
from threadpoolctl import ThreadpoolController

from rarecast.errors import SettingsError
from rarecast.models.member import Compute

DEVICES = ("auto", "cpu", "cuda")


def resolve_compute(device: str, n_jobs: int | None, random_state: Any) -> Compute:
    """`n_jobs=None` is every core."""
    threads = effective_n_jobs(-1 if n_jobs is None else n_jobs)
    seed = int(check_random_state(random_state).randint(2**31 - 1))
    return Compute(_resolve_device(device), threads, seed)


def _resolve_device(device: str) -> str:
    if device not in DEVICES:
        raise SettingsError(f"device must be one of {', '.join(DEVICES)}; got {device!r}.")
    if device == "cpu":
        return device
    if torch.cuda.is_available():
        return "cuda"
    if device == "cuda":
        raise SettingsError(
            f"device is 'cuda', but torch {torch.__version__} finds no GPU. "
            "Use device 'auto' or 'cpu', or install a CUDA build of torch and a driver."
        )
    return "cpu"


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Hold torch and BLAS to one thread, so that results do not depend on the core count."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _thread_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        torch.set_num_threads(before)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
