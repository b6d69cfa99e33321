"""Small views of every picture, kept on disk, and the comparisons that they allow."""

from pathlib import Path

import cv2
import numpy as np

from vidssl.analysis.flow import pull
from vidssl.analysis.looks import (
    SIGNATURE_SIZE,
    Box,
    Image,
    blurred,
    box_slices,
    correlation,
    grey,
    resized,
    sketch,
    structure,
)
from vidssl.analysis.spools import map_spool, spool
from vidssl.analysis.thumbnails import map_thumbnails
from vidssl.frames import Size

THUMBNAIL_PIXELS = 96 * 54
MOTION_SIZE = (64, 36)


class Glimpses:
    """Everything here looks only inside `area`, the part of a thumbnail within the bars."""

    def __init__(self, size: Size, area: Box, work: Path, measured: bool = False) -> None:
        """Of the thumbnails in `work`. What is measured of them is kept there too."""
        self.area = area
        self.inner = map_thumbnails(size, work, box_slices(area))
        light = work / "light.npy"
        if measured:
            self.brightness, self.contrast = np.load(light)
        else:
            self.brightness, self.contrast = np.zeros((2, len(self.inner)), np.float32)
            spool(map(self._measure, range(len(self.inner))), work / "sketches")
            np.save(light, [self.brightness, self.contrast])
        self.sketches: Image = map_spool(work / "sketches", np.float32, SIGNATURE_SIZE[::-1])
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._flow.setFinestScale(0)
        self._flow.setVariationalRefinementIterations(0)

    def _measure(self, picture: int) -> Image:
        image = grey(self.inner[picture])
        self.brightness[picture], self.contrast[picture] = (value.item() for value in cv2.meanStdDev(image))
        return sketch(image)

    def small(self, picture: int) -> Image:
        return resized(grey(self.inner[picture]), MOTION_SIZE)

    def change(self, first: int, second: int) -> float:
        """0 for the same structure, about 1 for unrelated pictures."""
        if max(self.contrast[first], self.contrast[second]) < 0.002:
            return 0.0
        return 1 - correlation(self.sketches[first], self.sketches[second])

    def differ_only_by_noise(self, first: int, second: int) -> bool:
        """Motion stands out in places, where noise is spread evenly."""
        difference = blurred(np.abs(self.small(first) - self.small(second)), 1)
        return self.change(first, second) < 0.05 and bool(difference.max() <= 4 * np.median(difference) + 0.002)

    def unexplained_change(self, first: int, second: int) -> float:
        """The change that is left once motion is followed. Slight change counts as none."""
        if self.change(first, second) < 0.25:
            return 0.0
        fixed, moving = self.small(first), self.small(second)
        flow = self.motion(fixed, moving)
        return 1 - correlation(structure(fixed), structure(pull(moving, flow)))

    def motion(self, fixed: Image, moving: Image) -> Image:
        """Where each pixel of `fixed` lies in `moving`, smoothed so that it cannot fit unrelated pictures."""
        levelled = [
            np.clip((image - image.mean()) * (45 / (image.std() + 0.004)) + 128, 0, 255).astype(np.uint8)
            for image in (fixed, moving)
        ]
        flow = self._flow.calc(levelled[0], levelled[1], np.zeros((*fixed.shape, 2), np.float32))
        return blurred(np.asarray(flow), 3)
