"""Pictures that repeat the one before: pulldown, animation on twos, held frames."""

import cv2
import numpy as np
from numpy.typing import NDArray

from vidssl.analysis.fades import runs
from vidssl.analysis.looks import Image, dilated, eroded, local_mean
from vidssl.media.source import Source
from vidssl.progress import Progress, tracked

IDENTICAL = 0.6 / 255
CODING_ERROR = 10 / 255
FRESH_NOISE = 0.9 / 255
"""An encoder leaves most of a repeat alone. Noise changes all of it by at least this much."""
SHARE_OF_MOTION = 0.15
LONGEST_HOLD = 3
"""A lossy repeat is told from slight motion by the real steps this near on both sides."""


def find_repeats(source: Source, thumbnails: NDArray[np.uint8], progress: Progress) -> NDArray[np.bool_]:
    """Thumbnails name the suspects; only full pictures confirm them."""
    steps, means = np.full((2, len(thumbnails)), np.inf)
    for at in range(1, len(thumbnails)):
        difference = cv2.absdiff(thumbnails[at], thumbnails[at - 1])
        steps[at], means[at] = difference.max() / 255, np.mean(cv2.mean(difference)[:3]) / 255
    suspects: NDArray[np.bool_] = (steps == 0) | (_holds(steps, 2 * SHARE_OF_MOTION) & (means < 0.7 * FRESH_NOISE))
    if not suspects.any():
        return suspects
    # Decoding through a short gap is cheaper than seeking over it.
    wanted = eroded(dilated((suspects | np.roll(suspects, -1))[None], 2), 2)[0]
    pictures = (picture for start, stop in runs(wanted) for picture in source.read(start, stop))
    drifts = np.full(len(steps), np.inf)
    previous = original = np.zeros((0, 0), np.float32)
    for picture in tracked(pictures, progress, "Checking repeats", int(wanted.sum())):
        at, image = picture.index, picture.rgb.numpy().reshape(-1, source.size[0])
        if at and wanted[at - 1]:
            steps[at], means[at] = _difference(image, previous)
            # Change too slow to see from one picture to the next still adds up.
            drifts[at] = steps[at] if original is previous else _difference(image, original)[0]
        if drifts[at] > IDENTICAL:
            original = image
        previous = image
    identical = (drifts <= IDENTICAL) & (steps <= IDENTICAL / 4)
    return np.asarray(suspects & (identical | (_holds(steps, SHARE_OF_MOTION) & (means < FRESH_NOISE))))


def _difference(first: Image, second: Image) -> tuple[float, float]:
    """The largest, over patches small enough to show a blink, and the mean."""
    difference = np.asarray(cv2.absdiff(first, second), np.float32)
    return float(local_mean(difference, 6).max()), float(difference.mean())


def _holds(steps: NDArray[np.float64], share: float) -> NDArray[np.bool_]:
    known = np.pad(np.where(np.isfinite(steps), steps, 0), LONGEST_HOLD)
    windows = np.lib.stride_tricks.sliding_window_view(known, LONGEST_HOLD).max(1)
    before, after = windows[: len(steps)], windows[LONGEST_HOLD + 1 :]
    # At the film's ends there is only one side to go by.
    before[:LONGEST_HOLD], after[-LONGEST_HOLD:] = (
        np.maximum(before, after)[ends] for ends in (slice(LONGEST_HOLD), slice(-LONGEST_HOLD, None))
    )
    return np.asarray(steps <= np.minimum(share * np.minimum(before, after), CODING_ERROR))
