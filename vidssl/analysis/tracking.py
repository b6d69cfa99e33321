"""Following a reference through its shot, in any order of asking, in bounded memory."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from cachetools import LRUCache
from torch import Tensor

from vidssl.analysis.flow import Demands, Plane, follow_field, step_field

# Proxies are loaded, and a track is checkpointed on disk, this many pictures at a time.
BLOCK = 24
MEMORY_BYTES = 288 * 2**20


@dataclass(frozen=True)
class Track:
    """A proxy to be followed outward from one picture."""

    name: str
    origin: int
    proxy: Plane = field(compare=False)
    borrowed: bool = False
    """The proxy is from another shot, so it does not line up with the origin."""


class Tracker:
    """Flows on demand. What falls out of memory is worked out again from the last checkpoint."""

    def __init__(self, load_proxies: Callable[[int, int], Iterable[Plane]], demands: Demands, work: Path) -> None:
        self._load_proxies, self._demands, self._work = load_proxies, demands, work
        self._planes: LRUCache[tuple[object, ...], Plane] = LRUCache(MEMORY_BYTES, lambda plane: plane.nbytes)

    def step(self, picture: int, neighbour: int) -> Tensor:
        """The flow from a picture to one next to it."""
        return _field_to_flow(self._step(picture, neighbour))

    def flow(self, track: Track, picture: int) -> Tensor:
        """The flow from a picture to the track's proxy."""
        outward = 1 if picture >= track.origin else -1
        known = picture
        while (current := self._recall(track, known)) is None:
            known -= outward
        for here in range(known + outward, picture + outward, outward):
            step = self._step(here, here - outward)
            current = follow_field(self._proxy(here), track.proxy, step, current, here, self._demands)
            self._planes[track.name, here] = current
            if (here - track.origin) % BLOCK == 0:
                np.save(self._checkpoint(track, here), current)
        return _field_to_flow(current)

    def _recall(self, track: Track, picture: int) -> Plane | None:
        if (track.name, picture) in self._planes:
            return self._planes[track.name, picture]
        if picture == track.origin:
            still = np.zeros((*track.proxy.shape, 2), np.float32)
            if not track.borrowed:
                return still
            here = self._proxy(picture)
            return follow_field(
                here, track.proxy, step_field(here, track.proxy, self._demands), still, picture, self._demands
            )
        if (picture - track.origin) % BLOCK == 0 and self._checkpoint(track, picture).exists():
            saved: Plane = np.load(self._checkpoint(track, picture))
            return saved
        return None

    def _checkpoint(self, track: Track, picture: int) -> Path:
        return self._work / f"track-{track.name}-{picture}.npy"

    def _step(self, picture: int, neighbour: int) -> Plane:
        key = ("step", picture, neighbour)
        if key not in self._planes:
            self._planes[key] = step_field(self._proxy(picture), self._proxy(neighbour), self._demands)
        return self._planes[key]

    def _proxy(self, picture: int) -> Plane:
        if ("proxy", picture) not in self._planes:
            start = picture - picture % BLOCK
            for index, proxy in enumerate(self._load_proxies(start, start + BLOCK), start):
                self._planes["proxy", index] = proxy
        return self._planes["proxy", picture]


def _field_to_flow(pixels: Plane) -> Tensor:
    height, width = pixels.shape[:2]
    return torch.from_numpy(np.stack([pixels[..., 0] * (2 / width), pixels[..., 1] * (2 / height)]))[None]
