"""Find stretches in which each picture is a mix of two unrelated ones."""

import numpy as np
from numpy.typing import NDArray

from vidssl.analysis.flow import pull
from vidssl.analysis.glimpses import Glimpses
from vidssl.analysis.looks import Image, blurred, correlation

REACHES = (40, 27, 18, 12, 8, 5, 3, 2)


def find_dissolves(glimpses: Glimpses, levels: NDArray[np.float32], start: int, stop: int) -> dict[int, int]:
    """The middle picture and half length of each dissolve in a stretch without cuts."""
    energy = {picture: float(_detail(glimpses.small(picture)).var()) for picture in range(start, stop)}
    dissolves: dict[int, int] = {}
    free = levels == 1
    # The longest first, since its ends are the least mixed.
    for reach in REACHES:
        found = []
        for middle in range(start + reach, stop - reach, max(1, reach // 4)):
            first, last = middle - reach, middle + reach
            # A mix has half the energy of its parts. A moving picture, or a wipe, keeps it all.
            dips = energy[middle] < 0.36 * (energy[first] + energy[last])
            if dips and glimpses.change(first, last) > 0.55 and free[first : last + 1].all():
                found.append((_mixedness(glimpses, first, middle, last), middle))
        for mixedness, middle in sorted(found, reverse=True):
            if mixedness and free[middle - reach : middle + reach + 1].all():
                centre, half = _extent(glimpses, middle, reach, start, stop)
                dissolves[centre] = half
                free[max(centre - half, 0) : centre + half] = free[middle] = False
    return dissolves


def _detail(image: Image) -> Image:
    return blurred(image, 0.6) - blurred(image, 2.5)


def _layers(glimpses: Glimpses, first: int, picture: int, last: int) -> tuple[Image, Image, Image]:
    """The detail of three pictures, the outer two moved onto the one between."""
    between = _detail(glimpses.small(picture))
    before, after = (
        pull(detail, glimpses.motion(between, detail))
        for detail in (_detail(glimpses.small(end)) for end in (first, last))
    )
    return before, between, after


def _mixedness(glimpses: Glimpses, first: int, middle: int, last: int) -> float:
    """How well the middle picture is an even mix of the outer two; 0 if it is not."""
    before, between, after = _layers(glimpses, first, middle, last)
    match = correlation(between, before + after)
    alone = [correlation(between, part) for part in (before, after)]
    mixed = match > 0.8 and min(alone) > 0.3 and match > max(alone) + 0.04 and correlation(before, after) < 0.4
    return match if mixed and glimpses.unexplained_change(first, last) > 0.5 else 0.0


def _extent(glimpses: Glimpses, middle: int, reach: int, start: int, stop: int) -> tuple[int, int]:
    """Fit a ramp to the share that the later shot has in each picture."""
    pictures = np.arange(max(start, middle - 2 * reach), min(stop, middle + 2 * reach + 1))
    shares = []
    for picture in pictures.tolist():
        before, between, after = _layers(glimpses, middle - reach, picture, middle + reach)
        early, late = np.linalg.lstsq(np.stack([before.ravel(), after.ravel()], 1), between.ravel())[0]
        # The ratio holds up when motion weakens both parts.
        shares.append((late - early) / max(abs(early) + abs(late), 1e-3))

    def misfit(ramp: tuple[int, int]) -> float:
        line = np.clip((pictures + 0.5 - ramp[0]) / ramp[1], -1, 1)
        return float(np.linalg.lstsq(np.stack([line, np.ones_like(line)], 1), shares)[1].sum())

    centres = range(middle - reach + 1, middle + reach + 1)
    return min(((centre, half) for centre in centres for half in range(1, 2 * reach)), key=misfit)
