"""Which shots share a network. A small one cannot learn a whole feature, and shots of one scene teach each other."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from vidssl.analysis.index import Index
from vidssl.media.source import Source
from vidssl.settings import Settings

GROUP_FRAMES = 720
"""The most distinct material in a group, unless a single shot, or those that borrow from it, come to more."""
SEEN_BEFORE = 0.75
"""The share of a shot that adds nothing to another of the very same view, as in a dialogue."""


@dataclass
class Group:
    shots: list[int]
    frames: float
    """Of distinct material."""


def group_shots(
    source: Source, index: Index, shots: Sequence[int], lenders: Mapping[int, int], settings: Settings
) -> list[Group]:
    """The most alike are joined first. A shot without references stays with the one that it borrows from.

    Where training does not grow with the film, all share one network.
    """
    frames = {shot: (index.shots[shot].stop - index.shots[shot].start) / source.pictures_per_frame for shot in shots}
    if not (settings.steps and settings.steps_growth):
        return [Group(list(shots), sum(frames.values()))] if shots else []
    groups = {shot: Group([shot], frames[shot]) for shot in shots}

    def join(one: int, other: int, limit: float) -> None:
        kept, added = groups[one], groups[other]
        if kept is added or max(kept.frames, added.frames) > limit:
            return
        # Unrelated shots agree up to about half by chance.
        sameness = min(max(2 * index.same_framing(one, other) - 1, 0), 1)
        together = kept.frames + added.frames - SEEN_BEFORE * sameness * min(frames[one], frames[other])
        if together <= limit:
            kept.shots, kept.frames = sorted(kept.shots + added.shots), together
            groups.update(dict.fromkeys(added.shots, kept))

    for shot in shots:
        if lenders.get(shot) in groups:
            join(lenders[shot], shot, math.inf)
    pairs = np.fromiter(combinations(shots, 2), (np.int32, 2))
    likeness = np.fromiter((index.likeness(*pair) for pair in combinations(shots, 2)), np.float32)
    for one, other in pairs[np.argsort(-likeness, kind="stable")]:
        join(int(one), int(other), GROUP_FRAMES)
    return [group for shot, group in groups.items() if group.shots[0] == shot]
