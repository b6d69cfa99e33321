"""Units of work on Dask's `distributed`. Dask carries only their names and progress; the rest is in the job folder."""

import atexit
import copy
import logging
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Lock
from typing import Any

import dask.config
import torch
from distributed import Client, Future, KilledWorker, LocalCluster, get_worker

from vidssl.devices import choose_device
from vidssl.errors import VidsslError
from vidssl.jobs.crew import Crew, Tally
from vidssl.jobs.job import Job
from vidssl.jobs.memory import keep_freed_memory
from vidssl.jobs.workshop import Briefing, Unit, Workshop
from vidssl.media.staging import writing_errors
from vidssl.progress import Progress

LOOPBACK = "127.0.0.1"
SECONDS_BETWEEN_REPORTS = 0.5
_LOCAL_SETTINGS: dict[str, object] = {
    # Even without a dashboard, each process would serve pages.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Dask would set these in this process too: one thread, and an allocator that hands back every tensor.
    "distributed.nanny.pre-spawn-environ": {},
}


@contextmanager
def cluster_crew(job: Job, scratch: Path, progress: Progress) -> Iterator[Crew]:
    with ExitStack() as stack:
        if job.workers:
            stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
            client = Client(stack.enter_context(_local_cluster(job.workers, scratch)), set_as_default=False)
        else:
            client = _connect(job.scheduler)
        stack.enter_context(client)
        if not client.nthreads():
            progress.notice(f"The scheduler at {job.scheduler} has no workers yet. Training will wait for one.")
        threads = max(torch.get_num_threads() // job.workers, 1) if job.workers else None
        try:
            yield _Cluster(client, threads)
        finally:
            if job.scheduler and client.status == "running":
                with suppress(OSError):
                    client.run(_close_workshop, scratch.name, on_error="ignore")


def _local_cluster(workers: int, scratch: Path) -> LocalCluster:
    """Whoever reaches a worker can run code on it, so even other users of this machine are kept out, by TLS."""
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host=LOOPBACK,
        security=True,
        scheduler_kwargs={"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"},
        memory_limit=0,
        local_directory=str(scratch.absolute()),
        silence_logs=logging.CRITICAL,
    )


def _connect(address: str | None) -> Client:
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise VidsslError(
            f"Cannot reach a Dask scheduler at {address} ({' '.join(str(error).split())}). "
            "Check the address, and for tls:// Dask's certificate settings."
        ) from error


class _Cluster(Crew):
    def __init__(self, client: Client, threads: int | None) -> None:
        """`threads` is each local worker's share of the cores. Other clusters are used as they were started."""
        super().__init__()
        self._client, self._threads = client, threads

    def do(self, workshop: Workshop, units: Sequence[Unit], tally: Tally) -> None:
        client, topic = self._client, f"vidssl-{workshop.briefing.scratch.name}-{tally.stage}"
        # Reports and outcomes are handled in this thread, where an exception from `Progress` stops the run.
        news: SimpleQueue[Future[Any] | Sequence[Any]] = SimpleQueue()
        client.subscribe_topic(topic, lambda event: news.put(event[1]))
        # A task rather than scattered data, which would be lost with the worker that held it.
        briefing = client.submit(copy.copy, workshop.briefing, key=topic)
        waiting = {}
        for order, unit in enumerate(units):
            task = (briefing, unit, tally.stage, topic, self._threads)
            waiting[unit.name] = client.submit(_work, *task, key=topic + unit.name, priority=-order)
            waiting[unit.name].add_done_callback(news.put)
        while waiting:
            if isinstance(item := news.get(), Future):
                self.devices.add(_outcome(item))
                tally.count(name := str(item.key).removeprefix(topic))
                del waiting[name]
            elif isinstance(item, str):
                tally.progress.notice(item)
            elif item[0] in waiting:
                tally.count(*item)


def _outcome(future: "Future[str | VidsslError]") -> str:
    try:
        outcome = future.result()
    except KilledWorker as error:
        raise VidsslError(
            "Several workers died on the same piece of work, most likely for lack of memory. "
            "Run again with fewer workers on each machine."
        ) from error
    except CancelledError as error:
        raise VidsslError("The Dask scheduler has gone. Start it again, then run the same command.") from error
    if isinstance(outcome, VidsslError):
        raise outcome
    return outcome


# The rest runs in the workers.

_workshops: dict[str, Workshop] = {}
atexit.register(_workshops.clear)  # Left open to the very end, its files make OpenImageIO report leaks.
_one_at_a_time = Lock()
"""A unit sets the process's random numbers and threads, whatever number of tasks Dask gives the worker."""


def _work(briefing: Briefing, unit: Unit, stage: str, topic: str, threads: int | None) -> str | VidsslError:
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


def _close_workshop(run: str) -> None:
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
