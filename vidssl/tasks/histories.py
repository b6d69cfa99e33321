"""Running a task's memory forwards and backwards over a stream of pictures."""

from collections.abc import Callable, Container, Iterable, Iterator
from itertools import islice

from torch import Tensor

from vidssl.media.source import Picture
from vidssl.tasks.task import History, Task

# The future is worked out for a window of pictures at a time; this bounds its pixels.
WINDOW_PIXELS = 24 * 2**20
LONGEST_WINDOW = 48

Seen = tuple[Picture, Tensor]


def with_histories(
    task: Task,
    seen: Iterable[Seen],
    wanted: Container[int],
    step: Callable[[int, int], Tensor],
    repeats: Callable[[int], bool],
) -> Iterator[tuple[Picture, Tensor, tuple[History, History]]]:
    """Add the past and the future to the wanted ones in a run of consecutive pictures and their views."""

    def carry(history: History, origin: Seen, to: Seen) -> History:
        if repeats(max(origin[0].index, to[0].index)):
            return history  # The same picture again is no new sample.
        return task.remember(history, origin[1], to[1], step(to[0].index, origin[0].index))

    width, height = task.answer_size
    length = min(max(WINDOW_PIXELS // (width * height), task.reach + 2), LONGEST_WINDOW)
    coming = iter(seen)
    window: list[Seen] = []
    last: tuple[History, Seen] | None = None
    while window := window + list(islice(coming, length - len(window))):
        ready = len(window) - task.reach if len(window) == length else len(window)
        places = [place for place in range(ready) if window[place][0].index in wanted]
        future, futures = task.no_history(window[-1][1]), {}
        for place in reversed(range(min(places, default=len(window)), len(window))):
            if place < len(window) - 1:
                future = carry(future, window[place + 1], window[place])
            if place in places:
                futures[place] = future
        for place in range(ready):
            current = window.pop(0)
            past = carry(*last, current) if last else task.no_history(current[1])
            last = past, current
            if place in futures:
                yield *current, (past, futures.pop(place))
