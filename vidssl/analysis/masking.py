"""Where a registered still shows something other than the picture does."""

import cv2
import numpy as np

from vidssl.analysis.looks import (
    Image,
    Mask,
    blurred,
    dilated,
    eroded,
    local_mean,
    resized,
    size_of,
    size_within,
)
from vidssl.analysis.overlays import Overlay

MASK_PIXELS = 640 * 360
WINDOW = 11


def _noise(misses: Image, shade: Image, where: Mask) -> Image:
    """The usual size of the misses at each pixel's brightness, since noise depends on it."""
    sample = where[::4, ::4]
    levels, values = shade[::4, ::4][sample], misses[::4, ::4][sample]
    groups = np.array_split(np.argsort(levels), 6)
    usual = np.array([np.median(values[group]) for group in groups])
    # A moved thing may make up most of one band of brightness.
    usual = np.minimum(usual, 4 * np.median(values))
    table = np.interp(np.arange(256) / 255, [levels[group].mean() for group in groups], usual).astype(np.float32)
    return np.asarray(cv2.LUT(cv2.convertScaleAbs(shade, alpha=255), table))


def _equally_soft(still: Image, picture: Image, where: Mask) -> tuple[Image, Image]:
    """Both smoothed against noise, and the sharper one further, until they are most alike."""
    still, picture = blurred(still, 1), blurred(picture, 1)

    def misses(pair: tuple[Image, Image]) -> float:
        difference = pair[0] - pair[1]
        return float(cv2.mean(np.abs(difference - local_mean(difference, 7)), where.view(np.uint8))[0])

    best = still, picture
    least = misses(best)
    for ours, theirs in ((1, 0), (0, 1)):
        for sigma in (0.7, 1.1, 1.6, 2.3):
            pair = blurred(still, ours * sigma), blurred(picture, theirs * sigma)
            if (miss := misses(pair)) > 0.97 * least:
                break
            best, least = pair, miss
    return best


def _astray(picture: Image, still: Image) -> Image:
    """The share of the picture's nearby edges that the still does not follow, at any contrast and of either sign.

    It is judged pixel by pixel, so the hard edge of a painted patch spoils only the pixels that it lies on.
    """
    (x, y), (u, v) = ((cv2.Sobel(image, -1, 1, 0), cv2.Sobel(image, -1, 0, 1)) for image in (picture, still))
    strength = x * x + y * y
    followed = (x * u + y * v) ** 2 / (u * u + v * v + 0.03 * strength + 1e-12)
    return 1 - local_mean(followed, WINDOW + 4) / (local_mean(strength, WINDOW + 4) + 1e-12)


def _grown(seeds: Mask, regions: Mask) -> Mask:
    """The seeds, and the regions that hold a fair share of them. A stray seed does not condemn a painted area."""
    count, labels = cv2.connectedComponents((regions | seeds).astype(np.uint8))
    seeded = np.bincount(labels[seeds], minlength=count) > 0.12 * np.bincount(labels.ravel())
    return np.asarray(seeds | seeded[np.asarray(labels, np.int32)])


def _without_specks(mask: Mask, area: int) -> Mask:
    if not mask.any():
        return mask
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    return np.asarray(mask & (stats[:, cv2.CC_STAT_AREA] >= area)[np.asarray(labels, np.int32)])


def mismatches(overlay: Overlay) -> Mask:
    """What moved, blurred or is absent, at a reduced size.

    Repainting changes brightness and contrast but keeps the picture's edges. So the evidence is structure in the
    picture that no local gain on the still explains; from there the mask spreads over all that differs.
    """
    size = size_within(size_of(overlay.grey), MASK_PIXELS)
    where = eroded(resized(overlay.shared.astype(np.float32), size) > 0.99, WINDOW // 2 + 3)
    if where[::4, ::4].sum() < 30:
        return np.zeros_like(where)
    still, picture = _equally_soft(resized(overlay.grey, size), resized(overlay.view.grey, size), where)
    ours, theirs = (image - local_mean(image, WINDOW) for image in (picture, still))
    own, other, both = (local_mean(product, WINDOW) for product in (ours * ours, theirs * theirs, ours * theirs))
    faint = (0.02 * float(picture[where].std()) + 0.001) ** 2
    unshared = 1 - np.minimum(both * both / (own * other + 0.01 * faint**2), 1)
    floor = 8 * _noise(own * unshared, picture, where) + faint
    foreign = where & (unshared > 0.4)
    seeds = _without_specks(foreign & (own * unshared > floor), WINDOW**2)
    if seeds.any():
        seeds = _without_specks(seeds & (_astray(picture, still) > 0.42), WINDOW**2)
    if not seeds.any():
        return seeds
    difference = local_mean(np.abs(still - picture), 3)
    differs = where & (difference > 4 * _noise(difference, picture, where) + faint**0.5)
    if seeds.mean() > 0.004:
        # The still is of another moment, so what only it shows is a ghost too.
        seeds |= _without_specks(foreign & (other * unshared > floor) & (_astray(still, picture) > 0.42), WINDOW**2)
    ghosts = _grown(seeds, differs | (foreign & (own * unshared > floor / 3)))
    # The faint end of a streak shows only as a veil, near the rest of it.
    veil = np.abs(local_mean(still - picture, WINDOW))
    ghosts |= where & dilated(ghosts, 4 * WINDOW) & (veil > 5 * _noise(veil, picture, where) + faint**0.5)
    # Closing takes in the flat inside of a thing whose outline moved.
    ghosts = dilated(ghosts, WINDOW)
    return eroded(ghosts, WINDOW - 3) | (ghosts & ~where)


def disagrees(overlay: Overlay, strip: Mask) -> bool:
    """Whether a plain strip at the edge of one is something else in the other: a border, not sky or shadow."""
    if not strip.any() or not overlay.shared.any():
        return False
    picture = local_mean(overlay.view.grey, 5)
    still = local_mean(overlay.grey, 5)
    if (core := eroded(strip, 3)).any():
        strip = core
    spread = float(picture[overlay.shared].std())
    difference = (picture - still)[strip]
    return bool(difference.std() > 0.12 * spread + 0.003 or abs(difference.mean()) > 0.5 * spread + 0.02)
