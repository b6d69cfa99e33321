"""Following a reference through its shot, in any order of asking, in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Condition

import numpy as np
import torch
from cachetools import LRUCache, cached
from torch import Tensor

from vidssl.analysis.flow import Demands, Plane, follow_field, leap_field, step_field
from vidssl.devices import CPU, constant, upload

# Proxies are loaded, and a track is checkpointed on disk, this many pictures at a time.
BLOCK = 24
MEMORY_BYTES = 128 * 2**20
# Planes are kept in 16 bits. A field then reaches 512 pixels each way, most of the widest proxy.
FIELD_UNITS, PROXY_UNITS = 64, 2**14

Key = tuple[object, ...]


@dataclass(frozen=True)
class Track:
    """A proxy to be followed outward from one picture."""

    name: str
    origin: int
    proxy: Plane = field(compare=False)
    borrowed: bool = False
    """The proxy is from another shot, so it does not line up with the origin."""


class Tracker:
    """Flows on demand, from any thread. What falls out of memory is worked out again from the last checkpoint."""

    def __init__(
        self,
        load_proxies: Callable[[int, int], Iterable[Plane]],
        demands: Demands,
        work: Path,
        device: torch.device = CPU,
    ) -> None:
        self._load_proxies, self._demands, self._work, self._device = load_proxies, demands, work, device
        self._planes: LRUCache[Key, Plane] = LRUCache(MEMORY_BYTES, lambda plane: plane.nbytes)
        self._checkpoints: set[Key] = set()
        self._guard = Condition()

        # A thread that asks for what another is making waits for it.
        @cached(self._planes, lambda key, make: key, condition=self._guard)
        def once(key: Key, make: Callable[[], Plane]) -> Plane:
            return make()

        self._once = once

    def step(self, picture: int, neighbour: int) -> Tensor:
        """The flow from a picture to one next to it."""
        return self._to_flow(self.stored_step(picture, neighbour))

    def leap(self, picture: int, other: int) -> Tensor:
        """The flow from a picture to one a few away."""
        towards = 1 if other > picture else -1
        steps = [_unpacked(self.stored_step(at, at + towards), FIELD_UNITS) for at in range(picture, other, towards)]
        found = leap_field(self._proxy(picture), self._proxy(other), steps, self._demands)
        return self._to_flow(_packed(found, FIELD_UNITS))

    def flow(self, track: Track, picture: int) -> Tensor:
        """The flow from a picture to the track's proxy."""
        ((_, last),) = deque(self.walk(track, picture), maxlen=1)
        return self._to_flow(last)

    def flow_to(self, picture: int, other: int) -> Tensor:
        """The flow from a picture to any other of its shot, found as if that were a reference."""
        return self.flow(Track(f"picture-{other}", other, self._proxy(other)), picture)

    def walk(self, track: Track, picture: int) -> Iterator[tuple[int, Plane]]:
        """Each picture and its stored field, from the nearest that is known to this one."""
        outward = 1 if picture >= track.origin else -1
        known = picture
        while (current := self._recall(track, known)) is None:
            known -= outward
        yield known, current
        for here in range(known + outward, picture + outward, outward):
            current = self._once((track.name, here), partial(self._follow, track, here, here - outward, current))
            yield here, current

    def stored_step(self, picture: int, neighbour: int) -> Plane:
        def make() -> Plane:
            return _packed(step_field(self._proxy(picture), self._proxy(neighbour), self._demands), FIELD_UNITS)

        return self._once(("step", picture, neighbour), make)

    def _follow(self, track: Track, here: int, neighbour: int, previous: Plane) -> Plane:
        step, known = (_unpacked(each, FIELD_UNITS) for each in (self.stored_step(here, neighbour), previous))
        stored = _packed(follow_field(self._proxy(here), track.proxy, step, known, here, self._demands), FIELD_UNITS)
        if (here - track.origin) % BLOCK == 0 and (track.name, here) not in self._checkpoints:
            np.save(self._checkpoint(track, here), stored)
            self._checkpoints.add((track.name, here))
        return stored

    def _recall(self, track: Track, picture: int) -> Plane | None:
        if picture == track.origin:
            return self._once((track.name, picture), partial(self._begin, track))
        with self._guard:
            stored = self._planes.get((track.name, picture))
        if stored is None and (track.name, picture) in self._checkpoints:
            stored = np.load(self._checkpoint(track, picture))
        return stored

    def _begin(self, track: Track) -> Plane:
        found: Plane = np.zeros((*track.proxy.shape, 2), np.float32)
        if track.borrowed:
            here = self._proxy(track.origin)
            leap = step_field(here, track.proxy, self._demands)
            found = follow_field(here, track.proxy, leap, found, track.origin, self._demands)
        return _packed(found, FIELD_UNITS)

    def _checkpoint(self, track: Track, picture: int) -> Path:
        return self._work / f"track-{track.name}-{picture}.npy"

    def _proxy(self, picture: int) -> Plane:
        start = picture - picture % BLOCK

        def load() -> Plane:
            return np.stack([_packed(proxy, PROXY_UNITS) for proxy in self._load_proxies(start, start + BLOCK)])

        return _unpacked(self._once(("proxies", start), load)[picture - start], PROXY_UNITS)

    def _to_flow(self, stored: Plane) -> Tensor:
        height, width = stored.shape[:2]
        units = constant((2 / FIELD_UNITS / width, 2 / FIELD_UNITS / height), self._device).view(2, 1, 1)
        return upload([stored[..., 0], stored[..., 1]], self._device).mul_(units)[None]


def _packed(plane: Plane, units: int) -> Plane:
    scaled = plane * np.float32(units)
    packed: Plane = np.rint(scaled.clip(-32767, 32767, scaled), scaled).astype(np.int16)
    return packed


def _unpacked(stored: Plane, units: int) -> Plane:
    return stored * np.float32(1 / units)
