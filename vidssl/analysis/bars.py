"""Letterbox bars, pillarbox bars and plain borders."""

import numpy as np
from numpy.typing import NDArray

from vidssl.analysis.looks import Box, Image, grey
from vidssl.media.source import Source

BLACK = 0.085
"""Bars that were coded in the wrong range are at 16/255."""


def _inside(rows: NDArray[np.bool_], columns: NDArray[np.bool_]) -> Box:
    """The box around the rows and columns that hold picture; everything if too little does."""
    across, down = (
        (int(np.argmax(held)), len(held) - int(np.argmax(held[::-1]))) if held.mean() > 0.2 else (0, len(held))
        for held in (columns, rows)
    )
    return across[0], down[0], across[1], down[1]


def inside_borders(image: Image, tolerance: float = 0.012) -> Box:
    """The part of a grey still inside borders of any one shade."""
    rows, columns = (
        np.minimum(*(np.abs(lines - edge.mean()).mean(1) for edge in (lines[0], lines[-1]))) > tolerance
        for lines in (image, image.T)
    )
    return _inside(rows, columns)


def _inside_bars(brightest: Image, tolerance: float) -> Box:
    """Bars are as dark as the darkest line, at their brightest, all along. A few bright pixels are dirt."""
    rows, columns = (np.percentile(brightest, 95, axis) for axis in (1, 0))
    black = min(rows.min(), columns.min())
    limit = black + tolerance if black < min(BLACK, 0.3 * float(np.median(brightest))) else -1
    return _inside(rows > limit, columns > limit)


def find_picture_area(source: Source, thumbnails: NDArray[np.uint8]) -> Box:
    """What lies inside the bars that last through the whole film."""
    sampled = np.unique(np.linspace(0, len(thumbnails) - 1, 200).astype(int))
    small = np.stack([grey(thumbnails[picture]) for picture in sampled])
    width, height = source.size
    usual = np.percentile(small, 90, axis=0).astype(np.float32)
    edges = [(small[:, 0], small[:, 2 % len(usual)]), (small[:, -1], small[:, -3 % len(usual)])]
    edges += [(small[..., 0], small[..., 2 % usual.shape[1]]), (small[..., -1], small[..., -3 % usual.shape[1]])]
    # A bar thinner than a thumbnail's pixel only darkens the outermost line.
    if all(outer.mean() > max(0.8 * inner.mean(), 0.3 * min(BLACK, usual.mean())) for outer, inner in edges) and (
        _inside_bars(usual, 0.012) == (0, 0, *usual.shape[::-1])
    ):
        return 0, 0, width, height
    # For each side, the picture that is brightest next to its bar shows where the bar ends.
    left, top, right, bottom = _inside_bars(usual, 0.012)
    lines = small[:, top], small[:, bottom - 1], small[..., left], small[..., right - 1]
    telling = sorted({int(sampled[line.mean(1).argmax()]) for line in lines})
    pictures = [next(source.read(picture, picture + 1)).rgb.mean(0).numpy() for picture in telling]
    return _inside_bars(np.maximum.reduce(pictures), 0.02)
