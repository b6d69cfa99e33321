"""How much of the picture is left in a fade to or from black or white."""

import numpy as np
from numpy.typing import NDArray

BLANK_CONTRAST = 0.006


def runs(flags: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The start and stop of each stretch of True."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def fade_levels(brightness: NDArray[np.float32], contrast: NDArray[np.float32]) -> NDArray[np.float32]:
    """1 normally and 0 in plain black or white, from each picture's mean and standard deviation."""
    levels = np.ones(len(contrast), np.float32)
    usual = float(np.percentile(contrast, 90))
    plain = (brightness < 0.12) | (brightness > 0.88)
    # Relative to the film, so that footage which is dark throughout is not taken for a fade.
    for start, stop in runs(plain & (contrast <= 0.15 * usual)):
        darkest = start + int(contrast[start:stop].argmin())
        blank = plain[start:stop] & (contrast[start:stop] <= min(BLANK_CONTRAST, 0.1 * usual))
        levels[start:stop][blank] = 0
        ends = np.flatnonzero(blank) + start if blank.any() else [darkest]
        for outwards in (slice(ends[0], None, -1), slice(ends[-1], None)):
            ramp = _ramp(contrast[outwards])
            # A fade need not pass through a blank picture, but it comes within a step of one.
            if blank.any() or (len(ramp) > 3 and ramp[0] <= 1.2 / (len(ramp) - 1) and ramp[1] < 0.5):
                view = levels[outwards][: len(ramp)]
                view[:] = np.minimum(view, ramp)
    return levels


def _ramp(contrast: NDArray[np.float32]) -> NDArray[np.float32]:
    """The levels from the bottom of a fade up to where the contrast stops climbing."""
    top = 0
    while ahead := contrast[top + 1 : top + 4].tolist():
        pace = float(contrast[top] - contrast[0]) / max(top, 1)
        # Looking ahead steps over repeated pictures.
        rises = [step for step, value in enumerate(ahead, 1) if value - contrast[top] > 0.35 * pace * step + 1e-5]
        if not rises:
            break
        top += rises[0]
    return np.asarray(np.minimum(contrast[: top + 1] / max(float(contrast[top]), 1e-6), 1))
