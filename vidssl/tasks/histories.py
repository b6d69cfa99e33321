"""Running a task's memory forwards and backwards over a stream of pictures."""

import math
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from torch import Tensor

from vidssl.media.pictures import Picture
from vidssl.tasks.moments import History
from vidssl.tasks.task import Task

# The future is worked out for a window of pictures at a time, and kept at half precision; this bounds its pixels.
WINDOW_PIXELS = 24 * 2**20
LONGEST_WINDOW = 48


def with_histories(
    task: Task,
    pictures: Iterable[Picture],
    wanted: Container[int],
    view: Callable[[Picture], Tensor],
    step: Callable[[int, int], Tensor],
    repeats: Callable[[int], bool],
) -> Iterator[tuple[Picture, Tensor, tuple[History, History]]]:
    """Add the view, the past and the future to the wanted ones in a run of consecutive pictures."""

    def remembering(run: Iterable[Picture]) -> Iterator[tuple[Picture, Tensor, History]]:
        """Views are made anew for each direction, since they take far more memory than time."""
        last: tuple[Picture, Tensor, History] | None = None
        for picture in run:
            seen = view(picture)
            if last is None:
                history = task.no_history(seen)
            elif repeats(max(last[0].index, picture.index)):
                history = last[2]  # The same picture again is no new sample.
            else:
                history = task.remember(last[2], last[1], seen, step(picture.index, last[0].index))
            yield (last := (picture, seen, history))

    futures: dict[int, History] = {}

    def with_futures_known() -> Iterator[Picture]:
        most = min(max(WINDOW_PIXELS // math.prod(task.answer_size), 1), LONGEST_WINDOW - task.reach)
        coming, window = iter(pictures), list[Picture]()
        while window := window + list(islice(coming, most + task.reach - len(window))):
            ready = most if len(window) == most + task.reach else len(window)
            if asked := [picture.index for picture in window[:ready] if picture.index in wanted]:
                backwards = remembering(reversed(window[asked[0] - window[0].index :]))
                futures.update(
                    (picture.index, replace(future, estimate=future.estimate.half()))
                    for picture, _, future in backwards
                    if picture.index in asked
                )
            for _ in range(ready):
                yield window.pop(0)

    for picture, seen, past in remembering(with_futures_known()):
        if future := futures.pop(picture.index, None):
            yield picture, seen, (past, replace(future, estimate=future.estimate.float()))
