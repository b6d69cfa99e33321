"""How long work reports on itself."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")


@dataclass(frozen=True)
class Placement:
    """Where a reference belongs. Shots count from 0."""

    file: Path
    frame: int
    shot: int
    fit: float
    """0 to 1: how alike the structure of the reference and the frame is."""
    coverage: float
    """The share of the frame that the reference can teach."""
    psnr: float | None = None
    """Of the output against the reference, if that frame was rendered."""


class Progress:
    """Callbacks that do nothing. Subclass it to follow a run; calls may come from any thread."""

    def update(self, stage: str, done: int, total: int) -> None:
        """A stage has finished `done` units of `total`. The total may be an estimate until the two meet."""

    def placed(self, placements: Sequence[Placement]) -> None:
        """The references have found their frames. Training has not begun."""

    def notice(self, message: str) -> None:
        """Something that the user should know, and that does not stop the run."""


def tracked(items: Iterable[Item], progress: Progress, stage: str, total: int) -> Iterator[Item]:
    """Yield the items, reporting each one when the caller is through with it."""
    done = 0
    progress.update(stage, done, max(total, 1))
    for done, item in enumerate(items, 1):
        yield item
        progress.update(stage, done, total if done <= total else done + 1)
    if done != total:
        progress.update(stage, done, done)
