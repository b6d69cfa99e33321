"""Threads that track ahead of whoever needs the flows."""

from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from types import TracebackType
from typing import Self

from vidssl.analysis.tracking import Track, Tracker


class Scouts:
    """They only fill the tracker's memory. Whatever fails here fails again, and is reported, where it is needed."""

    def __init__(self, tracker: Tracker, count: int) -> None:
        self._tracker, self._count = tracker, count
        self._pool = ThreadPoolExecutor(count, "vidssl-track")
        self._walks: dict[str, Future[None]] = {}
        self._recalled = Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._recalled.set()
        self._pool.shutdown(cancel_futures=True)

    def step(self, picture: int, neighbour: int) -> None:
        self._pool.submit(self._step, picture, neighbour)

    def follow(self, track: Track, picture: int) -> None:
        """One scout for a track, since a second could only wait for it."""
        self._walks = {name: walk for name, walk in self._walks.items() if not walk.done()}
        if track.name not in self._walks:
            self._walks[track.name] = self._pool.submit(self._walk, track, picture)

    def _step(self, picture: int, neighbour: int) -> None:
        self._tracker.stored_step(picture, neighbour)  # Not returned: the future would keep it.

    def _walk(self, track: Track, picture: int) -> None:
        """A track is a chain, but the steps that it is made of can be found side by side."""
        outward = 1 if picture >= track.origin else -1
        for here, _ in self._tracker.walk(track, picture):
            if self._recalled.is_set():
                return
            if (picture - (ahead := here + outward * self._count)) * outward >= 0:
                self.step(ahead, ahead - outward)
