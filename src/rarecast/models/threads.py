"""Nested maps that share a fixed number of threads.

One member often outlasts the rest. Its own maps then take up the threads that have fallen idle.
"""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Semaphore

import torch


def shared_map[Item, Result](
    job: Callable[[Item], Result], items: Iterable[Item], idle: Semaphore
) -> list[Result]:
    """The caller works through `items`, with a helper for each thread that is `idle` now."""
    waiting = deque(enumerate(items))
    results: dict[int, Result] = {}

    def work() -> None:
        try:
            while True:
                try:
                    index, item = waiting.popleft()
                except IndexError:
                    return
                results[index] = job(item)
        finally:
            waiting.clear()  # after a failure or Ctrl-C, nothing more is begun
            idle.release()

    n_helpers = sum(idle.acquire(blocking=False) for _ in range(len(waiting) - 1))
    if not n_helpers:
        return [job(item) for _, item in waiting]
    # OpenMP counts threads for each caller, so a new thread must be told again.
    with ThreadPoolExecutor(n_helpers, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        helpers = [pool.submit(work) for _ in range(n_helpers)]
        try:
            work()
        finally:
            wait(helpers)
            idle.acquire()  # the caller's own thread, which it lent while it waited
    for helper in helpers:
        helper.result()
    return [results[index] for index in sorted(results)]
