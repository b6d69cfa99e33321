"""Bring a still into register with a picture, from a warp that is already near."""

import cv2
import numpy as np
from numpy.typing import NDArray

from vidssl.analysis.looks import Image, resized, size_of, size_within
from vidssl.analysis.overlays import PATCH, Overlay, Still, View
from vidssl.analysis.warps import STRETCH, Floats, Warp, to_unit

DEGREES = (2, 3, 5, 8)
ALIGNED = 0.1
"""Pixels. A smaller shift is not told from noise, and resampling would cost more than it mends."""


def _bytes(structure: Image) -> NDArray[np.uint8]:
    return np.clip(structure * 45 + 128, 0, 255).astype(np.uint8)


def _correspondences(overlay: Overlay, count: int, window: int, levels: int) -> tuple[Floats, Floats]:
    """Points of the picture, and where the laid still shows the same, both in pixels."""
    height, width = overlay.grey.shape
    step = max(3, round((overlay.inner.sum() / count) ** 0.5))
    rows, columns = np.mgrid[step // 2 + 2 : height - 2 : step, step // 2 + 2 : width - 2 : step]
    points = np.stack([columns, rows], -1)[overlay.inner[rows, columns]].astype(np.float32)
    if len(points) < 8:
        return np.zeros((0, 2)), np.zeros((0, 2))
    # Tracking starts from the still, whose texture is real where the picture's may be noise.
    found, status, _ = cv2.calcOpticalFlowPyrLK(
        _bytes(overlay.structure * overlay.inner),
        _bytes(overlay.view.structure * overlay.inner),
        points,
        points.copy(),
        winSize=(window, window),
        maxLevel=levels,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02),
        minEigThreshold=2e-3,
    )
    tracked = status.ravel() > 0
    return np.asarray(found[tracked], np.float64), points[tracked].astype(np.float64)


def _robust_warp(points: Floats, targets: Floats, misses: Floats, degree: int, pixel: Floats) -> tuple[Warp, Floats]:
    """Reweighted least squares from the misses of an earlier fit. Misses are in the picture's pixels."""
    for _ in range(4):
        weights = 1 / (1 + (misses / (1.5 * np.median(misses) + 0.02)) ** 2) ** 2
        warp = Warp.fitted(points, targets, weights, degree)
        misses = np.hypot(*((warp(points) - targets) / pixel).T)
    return warp, misses


def _step(overlay: Overlay, count: int, window: int, levels: int, degrees: tuple[int, ...] = ()) -> Warp:
    here, there = _correspondences(overlay, count, window, levels)
    if len(here) < 8:
        return overlay.warp
    size = size_of(overlay.grey)
    points, targets = to_unit(here, size), overlay.warp(to_unit(there, size))
    pixel = np.array(overlay.warp.spans((2, 2))) / size
    misses = np.hypot(*(here - there).T)
    if (
        np.median(misses) > 0.5
        and (consensus := cv2.estimateAffine2D(here, there, ransacReprojThreshold=1)[0]) is not None
    ):
        misses = np.hypot(*(here @ consensus[:, :2].T + consensus[:, 2] - there).T)
    warp, misses = _robust_warp(points, targets, misses, 1, pixel)
    for degree in degrees:
        if np.percentile(misses, 70) < ALIGNED or min(len(points) / 2, overlay.patches) < 2.5 * (degree + 1) * (
            degree + 2
        ):
            break
        bent, bent_misses = _robust_warp(points, targets, misses, degree, pixel)
        # A bend is real when it moves most of the picture nearer, not just one thing that has moved.
        if np.all(np.percentile(bent_misses, (50, 70)) < 0.75 * np.percentile(misses, (50, 70))):
            warp, misses = bent, bent_misses
    departure = np.hypot(*((warp(points) - points) / pixel).T)
    doubt = 3 * float(np.median(misses)) / min(len(points), overlay.patches * (PATCH / window) ** 2) ** 0.5
    if np.sqrt(np.mean(departure**2)) < ALIGNED + min(doubt, 2 * ALIGNED):
        return STRETCH
    return warp if warp.is_plausible() else overlay.warp


def roughly_registered(still: Still, warp: Warp, thumbnail: View, rounds: int = 2) -> Overlay:
    """An affine fit on a thumbnail, from up to a tenth of the picture away."""
    best = Overlay.of(still, warp, thumbnail)
    for _ in range(rounds):
        if (warp := _step(best, 70, 13, 1)) is best.warp:
            break
        earlier, best = best, max(best, Overlay.of(still, warp, thumbnail), key=lambda overlay: overlay.fit)
        if best.fit < earlier.fit + 0.01:
            break
    return best


def closely_registered(still: Still, warp: Warp, view: View) -> Overlay:
    """A first fit on a full picture, from one that was made on its thumbnail."""
    if view.grey.size > 600 * 340:
        size = size_within(size_of(view.grey), 320 * 180)
        halfway = View(resized(view.grey, size), resized(view.inside.astype(np.float32), size) > 0.99)
        warp = _step(Overlay.of(still, warp, halfway), 150, 17, 1, DEGREES[:2])
    overlay = Overlay.of(still, warp, view)
    warp = _step(overlay, 200, PATCH, 1, DEGREES[:2])
    return overlay if warp is overlay.warp else Overlay.of(still, warp, view)


def registered(still: Still, overlay: Overlay) -> Overlay:
    """To a fraction of a pixel, with any distortion. The warp is STRETCH itself where nothing needs moving."""
    for _ in range(4):
        if (warp := _step(overlay, 500, PATCH, 1, DEGREES)) is overlay.warp:
            break
        earlier, overlay = overlay, Overlay.of(still, warp, overlay.view)
        if overlay.fit < earlier.fit - 0.01:
            return earlier
        if overlay.fit < earlier.fit + 0.002:
            break
    return overlay
