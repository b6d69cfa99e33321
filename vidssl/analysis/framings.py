"""Search a whole film for a still whose crop is not known."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vidssl.analysis.glimpses import Glimpses
from vidssl.analysis.looks import SIGNATURE_SIZE, Image, box_slices, grey, resized, size_of, sketch
from vidssl.analysis.overlays import Still
from vidssl.analysis.warps import Rectangle, Warp, rectangle
from vidssl.frames import Size

ZOOMS = (1.45, 1.3, 1.15, 1.0, 0.92, 0.84, 0.76, 0.68, 0.61, 0.55, 0.49)
OVERHANG = 2
CHUNK = 2048


def landmarks(glimpses: Glimpses) -> list[int]:
    """Pictures such that every other one closely resembles the last of them before it."""
    chosen = [0]
    for picture in range(1, len(glimpses.sketches)):
        if glimpses.change(chosen[-1], picture) > 0.12:
            chosen.append(picture)
    return chosen


def sketch_likeness(sketches: Image, templates: Image, windows: Image) -> Image:
    """(sketches, templates): their correlation inside each template's window."""
    sketches, templates, windows = (array.reshape(len(array), -1) for array in (sketches, templates, windows))
    templates = templates * windows
    templates /= np.linalg.norm(templates, axis=1, keepdims=True) + 1e-3
    chunks = (sketches[start : start + CHUNK] for start in range(0, len(sketches), CHUNK))
    return np.concatenate([chunk @ templates.T / np.sqrt(chunk**2 @ windows.T + 1) for chunk in chunks])


def _sizes(relative_shape: float) -> set[Size]:
    """Sizes that the still may have on a sketch: stretched to the picture's shape, or keeping its own."""
    width, height = SIGNATURE_SIZE
    shapes = {(1.0, 1.0), (1.0, 1 / relative_shape), (relative_shape, 1.0)}
    sizes = {(round(width * x * zoom), round(height * y * zoom)) for (x, y), zoom in product(shapes, ZOOMS)}
    return {(w, h) for w, h in sizes if 8 <= w <= 2 * width and 6 <= h <= 2 * height}


def _placements(shade: Image, usable: Image, size: Size) -> Iterator[tuple[Image, Image, Rectangle]]:
    """The still at one size and every shift: its sketch, its window, and where its edges lie."""
    margins = [max(side - own, 0) + OVERHANG for side, own in zip(SIGNATURE_SIZE, size, strict=True)]
    padding = [(margin, margin) for margin in margins[::-1]]
    templates, windows = (
        sliding_window_view(np.pad(layer, padding), SIGNATURE_SIZE[::-1])
        for layer in (sketch(shade, size), resized(usable, size))
    )
    for row, column in np.ndindex(templates.shape[:2]):
        left, top = margins[0] - column, margins[1] - row
        edges = rectangle((left, top, left + size[0], top + size[1]), SIGNATURE_SIZE)
        yield templates[row, column], windows[row, column], edges


def likely_framings(
    still: Still, glimpses: Glimpses, pictures: list[int], area: Rectangle, shape: float, count: int
) -> list[tuple[int, Warp]]:
    """The best guesses among `pictures`, whose `area` inside the bars is displayed `shape` times as wide as high."""
    inside = box_slices(still.box)
    shade, usable = (resized(layer[inside], (128, 72)) for layer in (grey(still.rgb), still.opaque.astype(np.float32)))
    own_width, own_height = size_of(still.rgb[inside])
    placements = [
        each for size in sorted(_sizes(own_width / own_height / shape)) for each in _placements(shade, usable, size)
    ]
    templates, windows = (np.stack([placement[part] for placement in placements]) for part in (0, 1))
    # A small window matches by chance more easily.
    weights = windows.mean((1, 2)) ** 0.2
    guesses = []
    for start in range(0, len(pictures), CHUNK):
        chunk = pictures[start : start + CHUNK]
        scores = sketch_likeness(glimpses.sketches[chunk], templates, windows) * weights
        for row in np.argsort(-scores.max(1))[:count]:
            # With few pictures to choose from, the runners-up are other framings.
            for column in np.argsort(-scores[row])[: 1 + 4 // len(pictures)]:
                guesses.append((float(scores[row, column]), chunk[row], placements[column][2]))
    centre, half = np.add(area[:2], area[2:]) / 2, np.subtract(area[2:], area[:2]) / 2
    return [
        (picture, Warp.between(tuple((np.reshape(edges, (2, 2)) * half + centre).ravel()), still.area))
        for _, picture, edges in sorted(guesses, reverse=True)[:count]
    ]
