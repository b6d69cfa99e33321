"""Getting units of work done, and reporting on them as one stage."""

from collections.abc import Sequence
from threading import Lock

from vidssl.jobs.course import Lesson
from vidssl.jobs.workshop import Unit, Workshop
from vidssl.progress import Progress


class Tally:
    """Counts only what this run has to do, so that the time left comes out right."""

    def __init__(self, progress: Progress, stage: str, units: Sequence[Unit]) -> None:
        self.progress, self.stage = progress, stage
        self._counts = {
            unit.name: (0, unit.steps if isinstance(unit, Lesson) else len(unit.pictures)) for unit in units
        }
        self._done, self._total = 0, sum(total for _, total in self._counts.values())
        self._lock = Lock()

    def count(self, name: str, done: int | None = None, total: int | None = None) -> None:
        """How far a unit has come. With no figures, it is finished."""
        with self._lock:
            old_done, old_total = self._counts[name]
            total = old_total if total is None else total
            done = total if done is None else done
            self._counts[name] = done, total
            self._done += done - old_done
            self._total += total - old_total
            if done != old_done or not self._done:
                self.progress.update(self.stage, self._done, self._total)


class _UnitProgress(Progress):
    def __init__(self, tally: Tally, name: str) -> None:
        self._tally, self._name = tally, name

    def update(self, stage: str, done: int, total: int) -> None:
        if stage == self._tally.stage:
            self._tally.count(self._name, done, total)
        else:
            self._tally.progress.update(stage, done, total)

    def notice(self, message: str) -> None:
        self._tally.progress.notice(message)


class Crew:
    """This process alone."""

    def __init__(self) -> None:
        self.devices: set[str] = set()
        """Those of other processes that have done some of the work."""

    def do(self, workshop: Workshop, units: Sequence[Unit], tally: Tally) -> None:
        for unit in units:
            workshop.do(unit, _UnitProgress(tally, unit.name))
