"""Units of work on Dask's `distributed`. Dask carries only their names and progress; the rest is in the job folder."""

import copy
import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import dask.config
import torch
from distributed import Client, Future, KilledWorker, LocalCluster

from vidssl.errors import VidsslError
from vidssl.jobs.cluster_worker import close_workshop, work
from vidssl.jobs.crew import Crew, Tally
from vidssl.jobs.job import Job
from vidssl.jobs.workshop import Unit, Workshop
from vidssl.progress import Progress

LOOPBACK = "127.0.0.1"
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
                    client.run(close_workshop, scratch.name, on_error="ignore")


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
            waiting[unit.name] = client.submit(work, *task, key=topic + unit.name, priority=-order)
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
