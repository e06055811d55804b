"""Runs a study's jobs side by side, and keeps each result, so that a stopped study goes on."""

import logging
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil
from joblib import Parallel, delayed

from rarecast.errors import DataError
from rarecast.files import digest, read_json, write_json
from rarecast.models.compute import Compute, one_thread_each
from rarecast.studies.subjects import Subject
from rarecast.workspace.fingerprint import code_fingerprint, library_versions
from rarecast.workspace.orphans import end_with
from rarecast.workspace.tools import collect_garbage_seldom

log = logging.getLogger(__name__)

Result = dict[str, Any]  # as JSON holds it; only "refused", with the reason, if it could not run


@dataclass(frozen=True)
class Job:
    """`work(subject, compute, *settings)`. The settings' repr must say all that they are."""

    work: Callable[..., Result]
    subject: Subject
    seed: int
    settings: tuple
    title: str = field(compare=False)
    inputs: tuple = field(default=(), compare=False)  # further arguments, which the rest imply

    @property
    def key(self) -> str:
        what = self.work.__name__, self.subject.digest, self.seed, repr(self.settings)
        return digest([*what, code_fingerprint(), library_versions()])


class Runner:
    def __init__(self, folder: Path, n_jobs: int | None, device: str) -> None:
        self._folder, self._device = folder, device
        self._n_workers = Compute.of(device, n_jobs, 0).threads

    def run(self, jobs: Iterable[Job], heading: str) -> dict[Job, Result]:
        kept = {job: self._kept(job) for job in jobs}
        # Large tables first, so that no worker ends alone on one.
        due = sorted((j for j in kept if kept[j] is None), key=lambda j: -j.subject.rows.frame.size)
        log.info("%s: %d to run, and %d done before", heading, len(due), len(kept) - len(due))
        workers = Parallel(
            min(self._n_workers, len(kept) or 1),
            return_as="generator_unordered",
            batch_size=1,
            max_nbytes=None,
            initializer=_start_worker,
        )
        calls = (delayed(_do)(place, job, self._device) for place, job in enumerate(due))
        for done, (place, result) in enumerate(workers(calls), 1):
            job = due[place]
            write_json(self._path(job), result)
            kept[job] = result
            outcome = result.get("refused") or f"{result['seconds']:.1f} s"
            log.info("  %d/%d %s: %s: %s", done, len(due), job.subject.name, job.title, outcome)
        return {job: result for job, result in kept.items() if result is not None}

    def _path(self, job: Job) -> Path:
        return self._folder / f"{job.key}.json"

    def _kept(self, job: Job) -> Result | None:
        with suppress(FileNotFoundError, ValueError):  # A damaged one is made again.
            return read_json(self._path(job))
        return None


def _start_worker() -> None:
    collect_garbage_seldom()
    end_with([psutil.Process(os.getppid())])


def _do(place: int, job: Job, device: str) -> tuple[int, Result]:
    started = time.process_time()
    try:
        with one_thread_each():
            compute = Compute.of(device, 1, job.seed)
            result = job.work(job.subject, compute, *job.settings, *job.inputs)
    except DataError as error:
        return place, {"refused": str(error)}
    return place, result | {"seconds": time.process_time() - started}
