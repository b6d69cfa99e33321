"""Find the picture that a still shows. Sketches search the film, thumbnails shortlist, and full pictures decide."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from torch import Tensor

from vidssl.analysis.framings import landmarks, likely_framings, sketch_likeness
from vidssl.analysis.index import Index
from vidssl.analysis.looks import (
    SIGNATURE_SIZE,
    box_mask,
    box_slices,
    correlation,
    grey,
    resized,
    scaled_box,
    size_of,
    size_within,
    sketch,
    tensor_to_image,
)
from vidssl.analysis.overlays import WORKING_PIXELS, Overlay, Still, View
from vidssl.analysis.registering import closely_registered, registered, roughly_registered
from vidssl.analysis.warps import STRETCH, Warp, rectangle
from vidssl.color import BT601
from vidssl.devices import CPU
from vidssl.frames import Size
from vidssl.media.pictures import Picture
from vidssl.media.source import Source

SURE = 0.93
"""A fit on thumbnails at which no other framing is tried."""
NAME_TOLERANCE = 1.12
"""A named frame wins unless its misfit is this many times the best."""
FINALISTS = 6
STRIDES = (1, 2, 3, 5, 8, 13, 21, 34, 55)


@dataclass(frozen=True)
class Match:
    picture: int
    rgb: Tensor
    overlay: Overlay


def _misfit(overlay: Overlay) -> float:
    """In a pan every picture fits some part of the still, so covering more and needing no warp count too."""
    uncovered = 1 - float(overlay.shared.sum() / overlay.view.inside.sum())
    return (1.005 - overlay.fit) * (1 + uncovered) * (1 if overlay.warp is STRETCH else 1.15)


def _ranked(tried: dict[int, Overlay]) -> list[int]:
    return sorted(tried, key=lambda picture: _misfit(tried[picture]))


class Finder:
    def __init__(self, source: Source, index: Index) -> None:
        self.source, self.index = source, index
        left, top, right, bottom = index.picture_area
        self._area = rectangle(index.picture_area, source.size)
        self._shape = float((right - left) * source.pixel_aspect / (bottom - top))
        self._thumbnail_inside = box_mask(index.glimpses.area, size_of(index.thumbnails[0]))

    @cached_property
    def _landmarks(self) -> list[int]:
        return landmarks(self.index.glimpses)

    def find(self, still: Still, hints: Sequence[int]) -> Match:
        """The best picture of the film, however poor. Among equals, the earliest of the hints."""
        tried = self._rivals(still, STRETCH, hints)
        best = _ranked(tried)[0]
        named = [hint for hint in hints if abs(hint - best) <= 2 or _misfit(tried[hint]) < 1.5 * _misfit(tried[best])]
        if not (named and tried[best].fit > SURE and self._rough(still, STRETCH, best).warp is STRETCH):
            starts = [(best, STRETCH), *self._framings(still, self._landmarks, 12)]
            starts += [start for hint in hints for start in self._framings(still, [hint], 2)]
            for picture, warp in starts:
                self._keep(tried, picture, self._rough(still, warp, picture, 4))
            self._climb(still, tried, hints)
        ranked = _ranked(tried)
        limit = 1.5 * _misfit(tried[ranked[0]])
        finalists = [picture for picture in ranked[:FINALISTS] if _misfit(tried[picture]) <= limit]
        if tried[ranked[0]].warp is not STRETCH:
            # A thumbnail's warp is too rough to tell a picture from its neighbours.
            finalists += [picture for picture in (ranked[0] - 1, ranked[0] + 1) if picture in tried]
        hints = [hint for hint in hints if _misfit(tried[hint]) <= limit]
        return self._decide(still, {picture: tried[picture] for picture in [*finalists, *hints]}, hints)

    def fit_to(self, still: Still, pictures: Sequence[int]) -> Match:
        """The best of the given pictures, which are one frame's fields."""
        tried: dict[int, Overlay] = {}
        for picture in pictures:
            for _, warp in [(picture, STRETCH), *self._framings(still, [picture], 5)]:
                self._keep(tried, picture, self._rough(still, warp, picture, 4))
        return self._decide(still, {picture: tried[picture] for picture in pictures}, pictures[:1])

    def unmoved(self, still: Still, picture: int) -> Match:
        """The still laid over a picture as it is."""
        (read,) = self._read([picture])
        view = self._view(read, size_within(self.source.size, WORKING_PIXELS))
        return Match(picture, read.rgb, Overlay.of(still, STRETCH, view))

    def broadly_agrees(self, still: Still, picture: int) -> bool:
        """Whether light and dark lie in the same places, or both are plain."""
        shades = [grey(still.rgb), self._thumbnail(picture).grey]
        ours, theirs = (resized(shade - shade.mean(), SIGNATURE_SIZE) * 255 for shade in shades)
        return correlation(ours, theirs) > 0.9 or bool(ours.std() < 4 and theirs.std() < 2)

    def _view(self, picture: Picture, size: Size) -> View:
        inside = box_mask(scaled_box(self.index.picture_area, self.source.size, size), size)
        return View(tensor_to_image(picture.luma_on(CPU, self.source.luma_weights or BT601), size), inside)

    def _thumbnail(self, picture: int) -> View:
        return View(grey(self.index.thumbnails[picture]), self._thumbnail_inside)

    def _rough(self, still: Still, warp: Warp, picture: int, rounds: int = 2) -> Overlay:
        return roughly_registered(still, warp, self._thumbnail(picture), rounds)

    def _framings(self, still: Still, pictures: list[int], count: int) -> list[tuple[int, Warp]]:
        return likely_framings(still, self.index.glimpses, pictures, self._area, self._shape, count)

    @staticmethod
    def _keep(tried: dict[int, Overlay], picture: int, overlay: Overlay) -> None:
        tried[picture] = min(tried.get(picture, overlay), overlay, key=_misfit)

    def _rivals(self, still: Still, warp: Warp, hints: Sequence[int]) -> dict[int, Overlay]:
        """The pictures of the whole film that best match the still under one warp, and the hints."""
        glimpses = self.index.glimpses
        (rgb, usable), area = still.laid(warp, size_of(self._thumbnail_inside)), box_slices(glimpses.area)
        window = resized(usable[area].astype(np.float32), SIGNATURE_SIZE)
        scores = sketch_likeness(glimpses.sketches, sketch(grey(rgb[area]))[None], window[None])[:, 0]
        near = np.argsort(-scores, kind="stable")[:64].tolist()
        first = Overlay.of(still, warp, self._thumbnail(near[0]))
        near.sort(key=lambda picture: -correlation(first.structure, self._thumbnail(picture).structure, first.inner))
        return {picture: Overlay.of(still, warp, self._thumbnail(picture)) for picture in [*near[:FINALISTS], *hints]}

    def _climb(self, still: Still, tried: dict[int, Overlay], hints: Sequence[int]) -> None:
        """Each picture needs its own warp, or the first one registered would beat its neighbours in any pan."""
        visited: set[int] = set()
        for _ in range(12):
            if (best := _ranked(tried)[0]) in visited:
                return
            visited.add(best)
            warp, shot = tried[best].warp, self.index.shots[self.index.shot_of(best)]
            for picture in self._rivals(still, warp, hints):
                self._keep(tried, picture, self._rough(still, warp, picture))
            for direction in (-1, 1):
                nearest = tried[best]
                for picture in (best + direction * stride for stride in STRIDES):
                    if not shot.start <= picture < shot.stop or nearest.fit < 0.7 * tried[best].fit:
                        break
                    self._keep(tried, picture, self._rough(still, nearest.warp, picture))
                    nearest = tried[picture]

    def _decide(self, still: Still, rough: dict[int, Overlay], hints: Sequence[int]) -> Match:
        """Compare the finalists, given best first, on their full pictures."""
        pictures = {picture.index: picture for picture in self._read(rough)}
        leader = next(iter(rough))

        def close(picture: int, size: Size) -> Overlay:
            view = self._view(pictures[picture], size)
            if rough[picture].warp is rough[leader].warp is STRETCH:
                return Overlay.of(still, STRETCH, view)
            return closely_registered(still, rough[picture].warp, view)

        # Where either is soft or noisy, the finest detail is not shared and would only mislead.
        size = size_within(self.source.size, WORKING_PIXELS)
        while (first := close(leader, size)).fit < 0.75 * rough[leader].fit and size[0] * size[1] > 240 * 135:
            size = size_within(size, size[0] * size[1] // 3)
        overlays = {picture: first if picture == leader else close(picture, size) for picture in rough}
        best = _ranked(overlays)[0]

        def is_as_good(hint: int) -> bool:
            # Between pictures that are all but the same, the luck of noise and coding decides the fit.
            tolerance = NAME_TOLERANCE ** (3 if self.index.glimpses.differ_only_by_noise(hint, best) else 1)
            return _misfit(overlays[hint]) <= tolerance * _misfit(overlays[best])

        winner = next(filter(is_as_good, hints), best)
        overlay = registered(still, overlays[winner])
        if overlay.warp is not STRETCH:
            # Resampling has to earn its cost.
            unmoved = Overlay.of(still, STRETCH, overlay.view)
            overlay = unmoved if 1 - unmoved.fit < 1.04 * (1 - overlay.fit) else overlay
        return Match(winner, pictures[winner].rgb, overlay)

    def _read(self, pictures: Iterable[int]) -> Iterator[Picture]:
        """Near pictures are read in one go, since each seek decodes from a keyframe."""
        wanted = np.array(sorted(pictures))
        for group in np.split(wanted, np.flatnonzero(np.diff(wanted) > 4) + 1):
            for picture in self.source.read(int(group[0]), int(group[-1]) + 1):
                if picture.index in group:
                    yield picture
