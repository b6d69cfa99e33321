"""A still laid over a picture, and made to resemble it."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from vidssl.analysis.bars import inside_borders
from vidssl.analysis.looks import (
    Image,
    Mask,
    blurred,
    box_mask,
    correlation,
    eroded,
    grey,
    resized,
    scaled_box,
    size_of,
    size_within,
    structure,
    tensor_to_image,
)
from vidssl.analysis.warps import STRETCH, Warp, rectangle
from vidssl.frames import Size
from vidssl.media.pictures import Picture

WORKING_PIXELS = 1280 * 720
PATCH = 21


def filled(image: Image, known: Mask) -> Image:
    """Spread the known pixels smoothly over the others."""
    if known.all() or not known.any():
        return image
    half = ((image.shape[1] + 1) // 2, (image.shape[0] + 1) // 2)
    weights = resized(known.astype(np.float32), half)
    coarse = resized(np.where(known[..., None], image, np.float32(0)), half) / np.maximum(weights, 1e-6)[..., None]
    return np.where(known[..., None], image, resized(filled(coarse.astype(np.float32), weights > 0), size_of(image)))


class Still:
    """A reference at a size that is quick to work with."""

    def __init__(self, picture: Picture, video_size: Size) -> None:
        self.size: Size = (picture.rgb.shape[2], picture.rgb.shape[1])
        small = size_within(self.size, min(WORKING_PIXELS, 4 * video_size[0] * video_size[1]))
        self.opaque = np.ones(small[::-1], bool)
        if picture.alpha is not None:
            self.opaque = resized(picture.alpha[0].numpy(), small) > 0.5
        self.rgb = filled(tensor_to_image(picture.rgb, small), self.opaque)
        self.box = inside_borders(grey(self.rgb)) if self.opaque.all() else (0, 0, *small)
        self.area = rectangle(self.box, small)
        self._shrunk: dict[Size, tuple[Image, Mask]] = {}

    def _at(self, size: Size) -> tuple[Image, Mask]:
        if size not in self._shrunk:
            usable = box_mask(scaled_box(self.box, size_of(self.rgb), size), size)
            if not self.opaque.all():
                usable &= resized(self.opaque.astype(np.float32), size) > 0.99
            self._shrunk[size] = resized(self.rgb, size), usable
        return self._shrunk[size]

    def laid(self, warp: Warp, size: Size) -> tuple[Image, Mask]:
        """The still on a picture's grid, and where it is opaque and inside its own borders."""
        if warp is STRETCH:
            return self._at(size)
        # Rounded, so that similar warps share one shrunken copy.
        width, height = (
            min(side, round(1.1 ** round(np.log(wanted) / np.log(1.1))))
            for side, wanted in zip(size_of(self.rgb), warp.matching_size(size_of(self.rgb), size), strict=True)
        )
        rgb, usable = self._at((width, height))
        return warp.pull(rgb, size), warp.pull_mask(usable, size)


@dataclass(frozen=True)
class View:
    """A picture of the video in grey, with the part inside its bars."""

    grey: Image
    inside: Mask

    @cached_property
    def structure(self) -> Image:
        return structure(self.grey)


def toned(rgb: Image, wanted: Image, where: Mask) -> Image:
    """The still in grey, by the one smooth function of its colours that best gives the picture's grey."""
    shade = grey(rgb)
    step = max(1, round((shade.size / 3000) ** 0.5))
    sample = np.s_[::step, ::step]
    chosen = where[sample]
    if chosen.sum() < 30:
        return shade
    colours, values = (blurred(image, 1.0 if step > 2 else 0)[sample][chosen] for image in (rgb, wanted))
    level = shade[sample][chosen] if step <= 2 else grey(colours[None])[0]
    terms = np.column_stack([colours, np.ones_like(level), level**2, level**3]).astype(np.float64)
    weights = np.ones(len(values))
    for _ in range(4):
        weighted = terms.T * weights
        solution = np.linalg.solve(weighted @ terms + 1e-7 * weights.sum() * np.eye(6), weighted @ values)
        misses = np.abs(terms @ solution - values)
        weights = 1 / (1 + (misses / (3 * np.median(misses) + 1e-4)) ** 2)
    constant, square, cube = solution[3:].tolist()
    return np.asarray(cv2.transform(rgb, solution[None, :3]) + constant + shade * shade * (square + cube * shade))


@dataclass(frozen=True)
class Overlay:
    view: View
    warp: Warp
    rgb: Image
    grey: Image
    shared: Mask
    """Where both show the scene."""

    @classmethod
    def of(cls, still: Still, warp: Warp, view: View) -> "Overlay":
        rgb, usable = still.laid(warp, size_of(view.grey))
        shared = usable & view.inside
        shade = toned(rgb, view.grey, shared)
        return cls(view, warp, rgb, shade, shared)

    @cached_property
    def structure(self) -> Image:
        return structure(self.grey)

    @cached_property
    def inner(self) -> Mask:
        """What they share, less the rim where a border passes for structure."""
        return eroded(self.shared, 4)

    @cached_property
    def patches(self) -> float:
        """About how many independent pieces of evidence they share."""
        return max(1.0, float(self.inner.sum()) / PATCH**2)

    @property
    def is_convincing(self) -> bool:
        """The best of many wrong pictures fits better by chance, the less there is to compare."""
        return self.fit > min(0.35 + 2 / math.sqrt(self.patches), 0.75)

    @cached_property
    def fit(self) -> float:
        """0 to 1: how alike their structure is."""
        if self.inner.mean() < 0.02:
            return 0.0
        return max(0.0, correlation(self.structure, self.view.structure, self.inner))
