"""Compare pictures by their structure, whatever their exposure, colour or grade."""

import cv2
import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from vidssl.frames import Size

Image = NDArray[np.float32]
"""(h, w) or (h, w, 3), nominally 0 to 1."""
Mask = NDArray[np.bool_]
Box = tuple[int, int, int, int]
"""Left, top, right, bottom; the last two exclusive."""

SIGNATURE_SIZE = (32, 18)


def size_of(image: Image | Mask | NDArray[np.uint8]) -> Size:
    return image.shape[1], image.shape[0]


def size_within(size: Size, pixels: int) -> Size:
    """The same shape, shrunk if need be to about that many pixels."""
    factor = min(1.0, (pixels / (size[0] * size[1])) ** 0.5)
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def resized(image: Image, size: Size) -> Image:
    if size == size_of(image):
        return image
    shrinks = size[0] <= image.shape[1] and size[1] <= image.shape[0]
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR))


def tensor_to_image(rgb: Tensor, size: Size) -> Image:
    planes = [np.clip(np.nan_to_num(resized(plane, size)), 0, 1) for plane in rgb.numpy()]
    return np.asarray(cv2.merge(planes))


def grey(image: Image | NDArray[np.uint8]) -> Image:
    floats = image.astype(np.float32) / 255 if image.dtype == np.uint8 else image
    return np.asarray(cv2.cvtColor(floats, cv2.COLOR_RGB2GRAY), np.float32)


def blurred(image: Image, sigma: float) -> Image:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma)) if sigma else image


def local_mean(image: Image, side: int) -> Image:
    return np.asarray(cv2.blur(image, (side, side)))


def eroded(mask: Mask, radius: int) -> Mask:
    """The picture's own edge does not eat into the mask."""
    return np.asarray(cv2.erode(mask.astype(np.uint8), np.ones((2 * radius + 1,) * 2, np.uint8)), bool)


def dilated(mask: Mask, radius: int) -> Mask:
    return ~eroded(~mask, radius)


def structure(image: Image, smoothing: float = 0.7, side: int = 9) -> Image:
    """A grey image's detail at an even local contrast of about 1. Flat areas stay near 0."""
    smooth = blurred(image, smoothing)
    detail = smooth - local_mean(smooth, side)
    energy = local_mean(detail * detail, side)
    return np.asarray(detail / np.sqrt(energy + 0.2 * float(energy.mean()) + 1e-7))


def correlation(first: Image, second: Image, where: Mask | None = None) -> float:
    """Of two images whose mean is zero. 0 if either is flat."""
    if where is not None:
        first, second = first * where, second * where
    return float(np.vdot(first, second) / np.sqrt(np.vdot(first, first) * np.vdot(second, second) + 1e-3))


def sketch(image: Image, size: Size = SIGNATURE_SIZE) -> Image:
    """The coarsest structure of a grey image: small enough to compare with a whole film."""
    return structure(resized(image, size), 0.6, 7)


def scaled_box(box: Box, size: Size, to: Size) -> Box:
    """The whole pixels inside the box when a picture of `size` is resized."""
    left, top = -(-box[0] * to[0] // size[0]), -(-box[1] * to[1] // size[1])
    left, top = min(left, to[0] - 1), min(top, to[1] - 1)
    return left, top, max(box[2] * to[0] // size[0], left + 1), max(box[3] * to[1] // size[1], top + 1)


def box_slices(box: Box) -> tuple[slice, slice]:
    return slice(box[1], box[3]), slice(box[0], box[2])


def box_mask(box: Box, size: Size) -> Mask:
    mask = np.zeros(size[::-1], bool)
    mask[box_slices(box)] = True
    return mask
