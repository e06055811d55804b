"""Where a fit runs, on how many threads, and for how long."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from numbers import Integral
from threading import Lock, Semaphore
from typing import Any, Self, get_args

import torch
from joblib import effective_n_jobs
from sklearn.utils import check_random_state
from threadpoolctl import ThreadpoolController
from xgboost.core import XGBoostError

from rarecast.errors import SettingsError
from rarecast.models.design import Device
from rarecast.models.threads import shared_map

log = logging.getLogger(__name__)

# One job at a time: another thread's work on the card would spoil a CUDA graph's capture.
_GPU = Lock()


@dataclass(frozen=True)
class Compute:
    device: str  # "auto" only where there is a GPU, and until `placed` settles it
    threads: int
    seed: int
    deadline: float = math.inf  # on the clock of time.monotonic
    idle: Semaphore = field(default_factory=partial(Semaphore, 0))  # threads free to help a map

    @classmethod
    def of(
        cls, device: str, n_jobs: int | None, random_state: Any, seconds: float | None = None
    ) -> Self:
        """`n_jobs=None` is every core."""
        if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs != 0):
            raise SettingsError(f"n_jobs must be None or a whole number but 0; got {n_jobs!r}.")
        threads = effective_n_jobs(-1 if n_jobs is None else n_jobs)
        seed = int(check_random_state(random_state).randint(2**30))
        deadline = time.monotonic() + (seconds or math.inf)
        return cls(_available(device), threads, seed, deadline, Semaphore(threads - 1))

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    @property
    def is_late(self) -> bool:
        return self.seconds_left <= 0

    def share(self, fraction: float) -> Self:
        """The same, with only a part of the time that is left."""
        return replace(self, deadline=time.monotonic() + fraction * self.seconds_left)

    def map[Item, Result](
        self, job: Callable[[Item], Result], items: Iterable[Item]
    ) -> list[Result]:
        return shared_map(job, items, self.idle)

    def placed[Result](self, job: Callable[[Self], Result], *, gpu_is_faster: bool) -> Result:
        """Run `job` on the device asked for or, under "auto", on the one that suits it."""
        if self.device == "cuda" or (self.device == "auto" and gpu_is_faster):
            try:
                with _GPU:
                    return job(replace(self, device="cuda", idle=Semaphore(0)))
            except (RuntimeError, XGBoostError) as error:
                is_full = _is_out_of_memory(error)
                if self.device == "cuda" and is_full:
                    raise SettingsError(
                        "The GPU ran out of memory. Free some, or use device 'auto' or 'cpu'."
                    ) from error
                if self.device == "cuda":
                    raise
                # Such as a card that this build has no kernels for. A fault of ours recurs below.
                fault = "ran out of memory" if is_full else f"failed ({str(error).splitlines()[0]})"
                log.warning("the GPU %s; going on with the CPU", fault)
        return job(replace(self, device="cpu"))


def _is_out_of_memory(error: Exception) -> bool:
    """Only torch's allocator has a class for it; CUDA, cuBLAS and XGBoost say so in words."""
    words = ("out of memory", "alloc_failed", "bad_alloc", "memory allocation error")
    return any(word in str(error).lower() for word in words)


def _available(device: str) -> str:
    if device not in get_args(Device):
        raise SettingsError(f"device must be one of {', '.join(get_args(Device))}; got {device!r}.")
    if device == "cpu" or torch.cuda.is_available():
        return device
    if device == "cuda":
        raise SettingsError(
            f"device is 'cuda', but torch {torch.__version__} finds no GPU. "
            "Use device 'auto' or 'cpu', or install a CUDA build of torch and a driver."
        )
    return "cpu"


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Hold torch, BLAS and OpenMP to one thread, so that results do not depend on the cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _thread_pools().limit(limits=1):
            yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def seeded(compute: Compute) -> Iterator[None]:
    """torch's layers draw from its global generator, which is given back as it was."""
    on_gpu = compute.device == "cuda"
    with torch.random.fork_rng(devices=[torch.cuda.current_device()] if on_gpu else []):
        # torch.manual_seed would also reseed the GPUs that are not given back.
        torch.default_generator.manual_seed(compute.seed)
        if on_gpu:
            torch.cuda.manual_seed(compute.seed)
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
