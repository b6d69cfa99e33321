"""Figures as SVG paths in a unit box, which the review page stretches to fit."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

SIDE = 1000
"""Of the box, and the most points on a line."""


@dataclass(frozen=True)
class Chart:
    lines: dict[str, str]
    levels: list[int]
    """Evenly spaced labels of the vertical axis, from its top to its bottom."""


def line_chart(series: Mapping[str, Sequence[tuple[float, float]]]) -> Chart:
    """Each point is a position from 0 to 1, and a value."""
    values = [value for points in series.values() for _, value in points]
    low, high = math.floor(min(values) - 0.1), math.ceil(max(values) + 0.1)
    step = math.ceil((high - low) / 4)
    levels = list(range(low, high + step, step))[::-1]

    def path(points: Sequence[tuple[float, float]]) -> str:
        corners = [f"{SIDE * x:.1f} {SIDE * (levels[0] - y) / (levels[0] - low):.0f}" for x, y in points]
        # With the first point twice, a lone one shows as a dot.
        return "M" + "L".join([corners[0], *corners])

    return Chart({name: path(points) for name, points in series.items()}, levels)


def lowest_points(values: NDArray[np.float64]) -> list[tuple[float, float]]:
    """The lowest of each stretch, so that one bad frame shows on a feature's timeline."""
    edges = np.linspace(0, len(values), min(len(values), SIDE) + 1).astype(int)
    middles = (edges[:-1] + edges[1:]) / (2 * len(values))
    return list(zip(middles.tolist(), np.minimum.reduceat(values, edges[:-1]).tolist(), strict=True))


def marks(positions: Iterable[float], height: float) -> str:
    """Upright strokes from the bottom. Positions and the height run from 0 to 1."""
    places = sorted({round(SIDE * position, 1) for position in positions if 0 < position < 1})
    return "".join(f"M{place} {SIDE}v-{SIDE * height:.0f}" for place in places)
