"""Threads that keep every core busy while order is kept and memory stays bounded."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import cv2
import torch

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
WORKING_BYTES = 768 * 2**20
MOST_WORKERS = 8


def workers_for(bytes_each: int) -> int:
    """One for each core, as far as their memory allows."""
    return max(min(torch.get_num_threads(), WORKING_BYTES // bytes_each, MOST_WORKERS), 1)


def in_order(work: Callable[[Item], Outcome], items: Iterable[Item], workers: int) -> Generator[Outcome]:
    """`map` on threads. The items are made meanwhile by the caller's thread, no more than one ahead."""
    if workers == 1:
        yield from map(work, items)
        return
    pending: deque[Future[Outcome]] = deque()
    with ThreadPoolExecutor(workers, "vidssl-render") as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def sharing_cores(workers: int, cores: int | None = None) -> Iterator[None]:
    """Whole pictures divide among cores better than single operations do. `cores` overrules an outer sharing."""
    torch_threads, opencv_threads = torch.get_num_threads(), cv2.getNumThreads()
    each = max((cores or torch_threads) // workers, 1)
    torch.set_num_threads(each)
    cv2.setNumThreads(each)
    try:
        yield
    finally:
        torch.set_num_threads(torch_threads)
        cv2.setNumThreads(opencv_threads)
