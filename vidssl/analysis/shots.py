"""Where the film cuts or dissolves."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Shot:
    """Pictures `start` to `stop` − 1."""

    start: int
    stop: int
    dissolve: int = 0
    """Pictures on each side of `start` over which the previous shot dissolves into this one. 0 is a cut."""


def find_shots(thumbnails: NDArray[np.uint8]) -> list[Shot]:
    change = np.array([0.0] + [np.abs(a.astype(np.float32) - b).mean() for a, b in pairwise(thumbnails)])
    cuts = [i for i in range(1, len(change)) if change[i] > 3 + 3 * np.median(change[max(i - 4, 0) : i + 5])]
    return [Shot(start, stop) for start, stop in pairwise([0, *cuts, len(thumbnails)])]
