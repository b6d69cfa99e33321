"""Threads that keep every core busy while order is kept and memory stays bounded."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def in_order(work: Callable[[Item], Outcome], items: Iterable[Item], workers: int) -> Generator[Outcome]:
    """`map` on threads. The items are made meanwhile by the caller's thread, no more than one ahead."""
    pending: deque[Future[Outcome]] = deque()
    with ThreadPoolExecutor(workers, "vidssl-render") as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def sharing_cores(workers: int) -> Iterator[None]:
    """Whole pictures divide among cores better than single operations do."""
    threads = torch.get_num_threads()
    torch.set_num_threads(max(threads // workers, 1))
    try:
        yield
    finally:
        torch.set_num_threads(threads)
