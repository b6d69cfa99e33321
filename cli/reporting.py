"""Progress on standard error: bars on a terminal, and a few plain lines anywhere else."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock

from rich import progress as bars

from vidssl.progress import Placement, Progress

from .screen import Screen
from .text import duration

SECONDS_BETWEEN_LINES = 10


@dataclass
class Stage:
    name: str
    done: int = 0
    total: int = 1
    seconds: float = 0
    """Its own: not those of a stage that ran in the middle of it."""
    last_line: float = 0

    @property
    def finished(self) -> bool:
        return self.done >= self.total

    @property
    def timing(self) -> str:
        if self.finished:
            return f"in {duration(self.seconds)}"
        return f"(about {duration(self.seconds * (self.total / self.done - 1))} left)" if self.done else ""


class Lines(Progress):
    def __init__(self, screen: Screen, clock: Callable[[], float] = time.monotonic) -> None:
        self.screen, self._clock = screen, clock
        self._stages: dict[str, Stage] = {}
        self._last_update = clock()
        self._lock = Lock()

    def update(self, stage: str, done: int, total: int) -> None:
        with self._lock:
            now = self._clock()
            if done == 0 or stage not in self._stages:
                self._stages[stage] = Stage(stage)
            else:
                self._stages[stage].seconds += now - self._last_update
            self._last_update = now
            current = self._stages[stage]
            current.done, current.total = done, total
            self._show(current)

    def _show(self, stage: Stage) -> None:
        # Ever further apart, so that a night's work leaves a short log.
        due = stage.seconds >= max(stage.last_line + SECONDS_BETWEEN_LINES, stage.last_line * 1.2)
        if stage.done and (due or stage.finished):
            stage.last_line = stage.seconds
            self.screen.line(f"{stage.name}: {stage.done}/{stage.total} {stage.timing}")

    def placed(self, placements: Sequence[Placement]) -> None:
        self.screen.placements(placements)

    def notice(self, message: str) -> None:
        self.screen.line(message, "yellow")


class Bars(Lines):
    def __init__(self, screen: Screen) -> None:
        super().__init__(screen)
        columns = bars.TextColumn("{task.description}"), bars.BarColumn(), bars.MofNCompleteColumn()
        self.display = bars.Progress(
            *columns,
            bars.TextColumn("{task.fields[timing]}"),
            console=screen.console,
            refresh_per_second=4,
            redirect_stdout=False,
        )
        self._rows: dict[str, bars.TaskID] = {}

    def _show(self, stage: Stage) -> None:
        if stage.name not in self._rows:
            self._rows[stage.name] = self.display.add_task(stage.name, total=stage.total, timing="")
        self.display.update(
            self._rows[stage.name],
            completed=stage.done,
            total=stage.total,
            timing=stage.timing,
            visible=stage.total > 0,
        )


@contextmanager
def reporting() -> Iterator[Lines]:
    screen = Screen(stderr=True)
    if not screen.console.is_interactive:
        yield Lines(screen)
        return
    report = Bars(screen)
    with report.display:
        yield report
