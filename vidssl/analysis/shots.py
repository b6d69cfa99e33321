"""Where the film cuts or dissolves."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from vidssl.analysis.dissolves import find_dissolves
from vidssl.analysis.glimpses import Glimpses

LONGEST_FLASH = 5


@dataclass(frozen=True)
class Shot:
    """Pictures `start` to `stop` − 1."""

    start: int
    stop: int
    dissolve: int = 0
    """Pictures on each side of `start` over which the previous shot dissolves into this one. 0 is a cut."""


def shots_from_starts(dissolves: dict[int, int], count: int) -> list[Shot]:
    """Tile the film, given the dissolve at each shot's start. Dissolves are shortened to fit their shots."""
    shots: list[Shot] = []
    for start, stop in pairwise([*sorted({0, *dissolves}), count]):
        room = start - shots[-1].start - shots[-1].dissolve if shots else 0
        shots.append(Shot(start, stop, min(dissolves.get(start, 0), room, stop - start)))
    return shots


def find_shots(glimpses: Glimpses, levels: NDArray[np.float32]) -> list[Shot]:
    # What counts is whether the film differs on the two sides of a fade, so its depths are left out.
    cuts = _find_cuts(glimpses, np.flatnonzero(levels > 0.4).tolist())
    starts = dict.fromkeys(cuts, 0)
    for start, stop in pairwise([0, *cuts, len(levels)]):
        starts |= find_dissolves(glimpses, levels, start, stop)
    return shots_from_starts(starts, len(levels))


def _find_cuts(glimpses: Glimpses, pictures: Sequence[int]) -> list[int]:
    """A cut is a change that motion does not explain, far above the changes around it, and lasting."""
    changes = np.array([0.0, *(glimpses.unexplained_change(*pair) for pair in pairwise(pictures))])
    cuts = []
    for at in np.flatnonzero(changes > 0.3).tolist():
        around = sorted([0.0, 0.0, *changes[max(at - 3, 0) : at], *changes[at + 1 : at + 4]])
        # The largest may be the other end of a very short shot.
        if changes[at] < 0.3 + 1.4 * around[-2]:
            continue
        before, after = pictures[at - 1], pictures[at]
        across = [(before, later) for later in pictures[at + 1 : at + 1 + LONGEST_FLASH]]
        across += [(earlier, after) for earlier in pictures[max(at - 1 - LONGEST_FLASH, 0) : at - 1]]
        if all(glimpses.unexplained_change(*pair) > 0.55 * changes[at] for pair in across):
            cuts.append((before + after + 1) // 2)
    return cuts
