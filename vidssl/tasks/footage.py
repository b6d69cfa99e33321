"""A film seen through a task: each picture with its guides."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from cachetools import LRUCache
from torch import Tensor

from vidssl.analysis.flow import SMALLEST_PROXY_SIDE, Demands, Plane
from vidssl.analysis.index import Index
from vidssl.analysis.references import Reference
from vidssl.analysis.scouts import Scouts
from vidssl.analysis.tracking import Track, Tracker
from vidssl.frames import resize, warp
from vidssl.media.pictures import Picture
from vidssl.media.source import Source
from vidssl.tasks.histories import with_histories
from vidssl.tasks.moments import Anchor, Guide, History, Moment, Pair
from vidssl.tasks.task import Task

# How far away a reference from another shot is taken to be, in pictures.
BORROWED_DISTANCE = 150
TRACKING_PIXELS = 640 * 360
SCOUTING_DISTANCE = 12
LARGE_ANCHOR = 1920 * 1080


def load_pair(reference: Reference, task: Task, level: float = 1.0) -> Pair:
    pair = reference.load()
    source, target, mask = (part[None].to(task.brief.device) for part in (pair.source, pair.target, pair.mask))
    return Pair(reference.picture, source, target, mask, level)


class Footage:
    """The task must be fitted. One thread at a time may use it, but any may call `leap`."""

    def __init__(self, source: Source, index: Index, references: Sequence[Reference], task: Task, work: Path) -> None:
        self.source, self.index, self.references, self.task = source, index, references, task
        self._by_shot: dict[int, list[Reference]] = {}
        for reference in references:
            self._by_shot.setdefault(reference.shot, []).append(reference)
        width, height = task.coarse_size
        zoom = min(task.brief.tracking, math.sqrt(TRACKING_PIXELS / (width * height)))
        self._proxy_size = max(round(width * zoom), SMALLEST_PROXY_SIDE), max(round(height * zoom), SMALLEST_PROXY_SIDE)
        demands = Demands(task.noise * zoom, precise=task.reach > 0)
        self._tracker = Tracker(self._load_proxies, demands, work, task.brief.device)
        # A picture needs two, and four in a dissolve.
        self._anchors: LRUCache[int, Anchor] = LRUCache(4 if math.prod(task.answer_size) < LARGE_ANCHOR else 2)
        self._likenesses: LRUCache[int, Plane] = LRUCache(16)
        self._borrowed_weights: dict[int, Mapping[int, float]] = {}
        self._loans: dict[int, tuple[Reference, int]] = {}

    def moments(self, shot: int, pictures: Sequence[int], scouts: Scouts | None = None) -> Iterator[Moment]:
        """These pictures, given in ascending order, as part of this shot. In a dissolve they may lie outside it."""
        reach, span = self.task.reach, self.span(shot)
        wanted = set(pictures)
        for first, last in _runs(pictures, gap=2 * reach + 1):
            read = self.source.read(max(first - reach, span.start), min(last + 1 + reach, span.stop))
            if scouts and self.task.brief.guided:
                read = self._scouted(read, scouts, shot, last)
            for picture, view, histories in self._views(shot, read, wanted):
                before, after = (self.guide(near, shot, picture.index) for near in self.around(shot, picture.index))
                yield Moment(picture, view, (before, after), histories)
                if picture.index == last:
                    break

    def references_among(self, pictures: Sequence[int]) -> Sequence[Reference]:
        """All of them, if these pictures have none."""
        return [each for each in self.references if each.picture in pictures] or self.references

    def unlabelled_among(self, pictures: Sequence[int]) -> list[int]:
        """Those that are neither references nor repeats, or else all."""
        labelled = {reference.picture for reference in self.references}
        return [each for each in pictures if each not in labelled and not self.index.repeats[each]] or list(pictures)

    def scouts(self, count: int) -> Scouts:
        """For `moments`, within a `with` block."""
        return Scouts(self._tracker, count)

    def _scouted(self, pictures: Iterator[Picture], scouts: Scouts, shot: int, last: int) -> Iterator[Picture]:
        for picture in pictures:
            if (ahead := picture.index + SCOUTING_DISTANCE) <= last:
                scouts.step(ahead, ahead - 1)
                scouts.step(ahead - 1, ahead)
                for reference in filter(None, self.around(shot, ahead)):
                    scouts.follow(self._track(reference, shot, ahead), ahead)
            yield picture

    def leap(self, picture: int, other: int) -> Tensor:
        """The flow from a picture to one a few away."""
        return self._tracker.leap(picture, other)

    def span(self, shot: int) -> range:
        """The pictures in which a shot shows, its dissolves included."""
        own, *following = self.index.shots[shot : shot + 2]
        return range(own.start - own.dissolve, own.stop + sum(other.dissolve for other in following))

    def around(self, shot: int, picture: int) -> tuple[Reference | None, Reference | None]:
        """The shot's nearest references at or before, and after, a picture. A shot without any borrows one."""
        if shot not in self._by_shot:
            return self._loan(shot)[0] if self.references else None, None
        own = self._by_shot[shot]
        place = bisect_right(own, picture, key=lambda reference: reference.picture)
        return own[place - 1] if place else None, own[place] if place < len(own) else None

    def guide(self, reference: Reference | None, shot: int, picture: int) -> Guide | None:
        # An unguided network ignores them, but its answer is still scored against a picture's own reference.
        if reference is None or not (self.task.brief.guided or reference.picture == picture):
            return None
        flow = self._tracker.flow(self._track(reference, shot, picture), picture)
        distance = abs(picture - reference.picture) if reference.shot == shot else BORROWED_DISTANCE
        return Guide(self.anchor(reference), flow, distance / self.source.pictures_per_frame)

    def round_trip(self, reference: Reference, picture: int) -> Tensor:
        """The flow from a reference to a picture of its shot and back, which is nil where tracking is faultless."""
        out = self._tracker.flow_to(reference.picture, picture)
        return out + warp(self._tracker.flow(self._track(reference, reference.shot, picture), picture), out)

    def _track(self, reference: Reference, shot: int, picture: int) -> Track:
        if reference.picture not in self._likenesses:
            self._likenesses[reference.picture] = self._proxy(self.anchor(reference).likeness)
        proxy = self._likenesses[reference.picture]
        if reference.shot == shot:
            return Track(f"{reference.picture}", reference.picture, proxy)
        origin = picture if shot in self._by_shot else self._loan(shot)[1]
        return Track(f"{reference.picture}-at-{origin}", origin, proxy, True)

    def anchor(self, reference: Reference) -> Anchor:
        if reference.picture not in self._anchors:
            level = float(self.index.levels[reference.picture])
            self._anchors[reference.picture] = self.task.anchor(load_pair(reference, self.task, level))
        return self._anchors[reference.picture]

    def lender(self, shot: int) -> Reference | None:
        """The reference from another shot that is most like this one."""
        return self._loan(shot)[0] if self._by_shot.keys() - {shot} else None

    def _loan(self, shot: int) -> tuple[Reference, int]:
        """The lender, and the picture of this shot that is most like it."""
        if shot not in self._loans:
            similar = self.index.similar_shots(shot, [other for other in self._by_shot if other != shot])[0]
            thumbnails, tried = self.index.thumbnails, self._sampled(shot)
            self._loans[shot] = min(
                ((reference, picture) for reference in self._by_shot[similar] for picture in tried),
                key=lambda loan: np.abs(thumbnails[loan[0].picture].astype(np.int16) - thumbnails[loan[1]]).mean(),
            )
        return self._loans[shot]

    def _views(
        self, shot: int, pictures: Iterable[Picture], wanted: set[int]
    ) -> Iterator[tuple[Picture, Tensor, tuple[History, ...]]]:
        view = partial(self._view, shot=shot)
        if not self.task.reach:
            return ((picture, view(picture), ()) for picture in pictures)
        return with_histories(
            self.task, pictures, wanted, view, self._tracker.step, lambda at: bool(self.index.repeats[at])
        )

    def _view(self, picture: Picture, shot: int) -> Tensor:
        return self.task.view_of(picture, self._weights(shot, picture.index))

    def _weights(self, shot: int, picture: int) -> Mapping[int, float]:
        """How much each reference around a picture has to say about its look."""
        near = [reference.picture for reference in self.around(shot, picture) if reference]
        if len(near) == 2:
            progress = (picture - near[0]) / (near[1] - near[0])
            return {near[0]: 1 - progress, near[1]: progress}
        if shot in self._by_shot:
            return {near[0]: 1.0}
        if shot not in self._borrowed_weights:
            thumbnails = torch.from_numpy(self.index.thumbnails[self._sampled(shot)]).movedim(-1, 1) / 255
            weights = self.task.borrow(dict.fromkeys(near, 1.0), thumbnails.contiguous().to(self.task.brief.device))
            self._borrowed_weights[shot] = weights
        return self._borrowed_weights[shot]

    def _sampled(self, shot: int) -> list[int]:
        own = self.index.shots[shot]
        return list(range(own.start, own.stop, math.ceil((own.stop - own.start) / 32)))

    def _proxy(self, view: Tensor) -> Plane:
        return resize(self.task.grey(view), self._proxy_size)[0, 0].clamp(0, 1).cpu().numpy()

    def _load_proxies(self, start: int, stop: int) -> Iterator[Plane]:
        for picture in self.source.read(start, min(stop, len(self.source))):
            yield self._proxy(self._view(picture, self.index.shot_of(picture.index)))


def _runs(pictures: Sequence[int], gap: int) -> Iterator[tuple[int, int]]:
    """The first and last of each stretch of pictures that lie no further apart than the gap."""
    first = 0
    for place in range(1, len(pictures) + 1):
        if place == len(pictures) or pictures[place] - pictures[place - 1] > gap:
            yield pictures[first], pictures[place - 1]
            first = place
