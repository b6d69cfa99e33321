"""What runs in a Dask worker."""

import atexit
import time
from threading import Lock

import torch
from distributed import get_worker

from vidssl.devices import choose_device
from vidssl.errors import VidsslError
from vidssl.jobs.job import Job
from vidssl.jobs.memory import keep_freed_memory
from vidssl.jobs.workshop import Briefing, Unit, Workshop
from vidssl.media.staging import writing_errors
from vidssl.progress import Progress

SECONDS_BETWEEN_REPORTS = 0.5

_workshops: dict[str, Workshop] = {}
atexit.register(_workshops.clear)  # Left open to the very end, its files make OpenImageIO report leaks.
_one_at_a_time = Lock()
"""A unit sets the process's random numbers and threads, whatever number of tasks Dask gives the worker."""


def work(briefing: Briefing, unit: Unit, stage: str, topic: str, threads: int | None) -> str | VidsslError:
    """Gives the device that did it. A user's mistake is handed back too, since Dask would log one that is raised."""
    try:
        with _one_at_a_time, writing_errors(briefing.scratch):
            _require_run(briefing)
            if (workshop := _workshops.get(briefing.scratch.name)) is None:
                _workshops.clear()
                workshop = _workshops[briefing.scratch.name] = Workshop.open(briefing, _equip(briefing.job, threads))
            workshop.do(unit, _Relay(briefing, unit.name, stage, topic))
            return str(workshop.task.brief.device)
    except VidsslError as error:
        return error


def _equip(job: Job, threads: int | None) -> torch.device:
    """Local workers, which Dask numbers from 0, take the GPUs in turn."""
    device = choose_device(job.device)
    if threads:
        keep_freed_memory()
        torch.set_num_threads(threads)
        if device.type == "cuda" and device.index is None:
            device = torch.device("cuda", int(get_worker().name) % torch.cuda.device_count())
    if device.type == "cuda" and device.index is not None:
        torch.cuda.set_device(device)
    return device


def _require_run(briefing: Briefing) -> None:
    if not briefing.scratch.is_dir():
        raise VidsslError(
            f"A worker cannot see {briefing.job.job_folder}. "
            "Keep the input, the output and the job folder on a file system that all machines mount at the same path."
        )


def close_workshop(run: str) -> None:
    _workshops.pop(run, None)


class _Relay(Progress):
    """Also stops a unit whose run has ended, which Dask cannot do."""

    def __init__(self, briefing: Briefing, name: str, stage: str, topic: str) -> None:
        self._briefing, self._name, self._stage, self._topic = briefing, name, stage, topic
        self._worker, self._due = get_worker(), 0.0

    def update(self, stage: str, done: int, total: int) -> None:
        if stage == self._stage and done < total and time.monotonic() >= self._due:
            self._due = time.monotonic() + SECONDS_BETWEEN_REPORTS
            _require_run(self._briefing)
            self._worker.log_event(self._topic, (self._name, done, total))

    def notice(self, message: str) -> None:
        self._worker.log_event(self._topic, message)
