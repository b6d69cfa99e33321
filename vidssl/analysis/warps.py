"""Smooth maps from a video's picture into a still."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.polynomial.legendre import legvander, legvander2d
from numpy.typing import NDArray

from vidssl.analysis.looks import Image, Mask, size_of
from vidssl.frames import Size

Floats = NDArray[np.float64]
Rectangle = tuple[float, float, float, float]
"""Left, top, right and bottom, from −1 to 1 between a picture's outer edges."""
WHOLE: Rectangle = (-1, -1, 1, 1)


def to_unit(pixels: Floats, size: Size | int) -> Floats:
    return np.asarray((2 * pixels + 1) / np.asarray(size) - 1)


def rectangle(box: tuple[float, float, float, float], size: Size) -> Rectangle:
    return 2 * box[0] / size[0] - 1, 2 * box[1] / size[1] - 1, 2 * box[2] / size[0] - 1, 2 * box[3] / size[1] - 1


@dataclass(frozen=True)
class Warp:
    """A polynomial in coordinates from −1 to 1, so that it holds at any resolution.

    Degree 1 is affine, 2 takes in slight perspective, and higher ones lens and local distortion.
    """

    coefficients: Floats
    """(degree + 1, degree + 1, 2): Legendre terms in x, in y, and the still's x or y."""

    @classmethod
    def between(cls, picture: Rectangle, still: Rectangle) -> "Warp":
        coefficients = np.zeros((2, 2, 2))
        for axis in (0, 1):
            slope = (still[axis + 2] - still[axis]) / (picture[axis + 2] - picture[axis])
            coefficients[1 - axis, axis, axis] = slope
            coefficients[0, 0, axis] = still[axis] - slope * picture[axis]
        return cls(coefficients)

    @classmethod
    def fitted(cls, points: Floats, targets: Floats, weights: Floats, degree: int) -> "Warp":
        orders = np.add.outer(np.arange(degree + 1), np.arange(degree + 1)).ravel()
        used = orders <= degree
        terms = _terms(points, degree)[:, used]
        # Stiffness keeps the warp from swinging out where there is no texture to hold it.
        stiffness = np.diag(np.where(orders[used] > 1, 1e-6 * weights.sum() * orders[used] ** 3, 1e-9))
        coefficients = np.zeros((len(orders), 2))
        coefficients[used] = np.linalg.solve((terms.T * weights) @ terms + stiffness, (terms.T * weights) @ targets)
        return cls(coefficients.reshape(degree + 1, degree + 1, 2))

    @property
    def degree(self) -> int:
        return len(self.coefficients) - 1

    def __call__(self, points: Floats) -> Floats:
        return np.asarray(_terms(points, self.degree) @ self.coefficients.reshape(-1, 2))

    def spans(self, still: Size) -> tuple[float, float]:
        """How many of the still's pixels the picture's width and height reach over."""
        across, down = (float(np.hypot(*(self.coefficients[term] * still))) for term in ((1, 0), (0, 1)))
        return across, down

    def is_plausible(self) -> bool:
        """Neither mirrored nor collapsed."""
        return bool(0.05 < np.linalg.det([self.coefficients[1, 0], self.coefficients[0, 1]]) < 25)

    def _maps(self, still: Size, size: Size) -> tuple[Image, Image]:
        across, down = (legvander(to_unit(np.arange(side, dtype=float), side), self.degree) for side in size)
        maps = []
        for axis, side in enumerate(still):
            in_pixels = self.coefficients[..., axis].T * side / 2
            in_pixels[0, 0] += (side - 1) / 2
            maps.append((down @ in_pixels).astype(np.float32) @ across.T.astype(np.float32))
        return maps[0], maps[1]

    def pull(self, still: Image, size: Size, interpolation: int = cv2.INTER_CUBIC) -> Image:
        """The still on the picture's grid, its edge repeated outwards. Shrink it to `spans` first."""
        x, y = self._maps(size_of(still), size)
        return np.asarray(cv2.remap(still, x, y, interpolation, borderMode=cv2.BORDER_REPLICATE))

    def pull_mask(self, mask: Mask, size: Size) -> Mask:
        x, y = self._maps(size_of(mask), size)
        return np.asarray(cv2.remap(mask.astype(np.uint8), x, y, cv2.INTER_NEAREST), bool)

    def matching_size(self, still: Size, size: Size) -> Size:
        """The size at which the still's pixels are no finer than those of a picture of `size`."""
        width, height = (
            min(side, max(1, round(side * wanted / span)))
            for side, wanted, span in zip(still, size, self.spans(still), strict=True)
        )
        return width, height


def _terms(points: Floats, degree: int) -> Floats:
    if degree == 1:
        x, y = points.T
        return np.stack([np.ones_like(x), y, x, x * y], 1)
    return np.asarray(legvander2d(points[:, 0], points[:, 1], (degree, degree)), np.float64)


STRETCH = Warp.between(WHOLE, WHOLE)
"""The still shows exactly the picture, at whatever size."""
