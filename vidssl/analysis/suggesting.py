"""Choose the frames most worth painting."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from vidssl.analysis.flow import pull
from vidssl.analysis.index import Index
from vidssl.analysis.looks import Image, blurred, grey
from vidssl.analysis.shots import Shot
from vidssl.errors import VidsslError
from vidssl.media.source import Source

MOST_SAMPLES = 1000
UNCOVERED = 2.0
"""The loss of a picture whose shot has no reference; one that has lost sight of its reference has 1."""
WORTHWHILE_SECONDS = 0.6
"""Without a count, a frame is added while it saves this much film from having no guide."""


@dataclass(frozen=True)
class Suggestion:
    pictures: list[int]
    uncovered_shots: list[int]
    """Shots with neither a suggested nor an existing reference."""


class _Coverage:
    """How badly each sampled picture of a shot is served by each other as its reference."""

    def __init__(self, source: Source, index: Index, shot: Shot, dissolve_out: int, existing: list[int]) -> None:
        pictures = np.arange(shot.start, shot.stop)
        sharpness = np.array([_sharpness(index, picture) for picture in pictures.tolist()])
        clear = (index.levels[pictures] > 0.95) & (pictures % source.pictures_per_frame == 0)
        clear &= (shot.start + shot.dissolve <= pictures) & (pictures < shot.stop - dissolve_out)
        # The best picture of each short stretch stands for it.
        samples = min(len(pictures), round(7 * len(pictures) ** 0.5), MOST_SAMPLES)
        merit = clear * 1e3 + index.levels[pictures] + sharpness
        chosen = [group[merit[group].argmax()] for group in np.array_split(np.arange(len(pictures)), samples)]
        self.pictures = sorted({*pictures[chosen].tolist(), *existing})
        at = np.array(self.pictures) - shot.start
        edges = np.concatenate([[0], (at[1:] + at[:-1] + 1) / 2, [len(pictures)]])
        self.weights = np.diff(edges) * index.levels[self.pictures] / source.pictures_per_frame / float(source.rate)

        lost = np.cumsum([0.0, *(_step_loss(index, *pair) for pair in pairwise(self.pictures))])
        sketches = index.glimpses.sketches[self.pictures].reshape(len(at), -1)
        sketches = sketches / (np.linalg.norm(sketches, axis=1, keepdims=True) + 1e-6)
        # Tracking errors pile up along the way, but a view that comes back is served by appearance.
        losses = 0.75 * (1 - np.exp(-np.abs(lost[:, None] - lost))) + 0.25 * np.clip(1 - sketches @ sketches.T, 0, 1)
        nearby = np.array([sharpness[max(place - 12, 0) : place + 13].max() for place in at])
        softness = 0.3 * (1 - sharpness[at] / (nearby + 1e-9))
        self.losses = (losses + (1 - losses) * softness[:, None]).astype(np.float32)

        levels = index.levels[self.pictures]
        self.allowed = clear[at] if clear[at].any() else (levels >= levels.max()) & (levels > 0)
        self.fixed = [self.pictures.index(picture) for picture in existing]
        self.chosen: list[int] = []

    def _totals(self, others: list[int]) -> tuple[float, NDArray[np.float64]]:
        """The shot's loss with these references, and with each candidate added to them."""
        current = self.losses[others].min(0) if others else np.full(len(self.pictures), UNCOVERED)
        totals = np.where(self.allowed, np.minimum(self.losses, current) @ self.weights, np.inf)
        totals[others] = np.inf
        return float(current @ self.weights), totals

    def proposal(self) -> tuple[float, list[int]]:
        """The choice with one more picture, the others moved to make room, and what it gains."""
        before, totals = self._totals(self.fixed + self.chosen)
        if not np.isfinite(after := totals.min()):
            return -np.inf, self.chosen
        chosen = [*self.chosen, int(totals.argmin())]
        for turn in range(min(4 * len(chosen), 60)):
            place = turn % len(chosen)
            totals = self._totals(self.fixed + chosen[:place] + chosen[place + 1 :])[1]
            chosen[place], after = int(totals.argmin()), totals.min()
        return before - float(after), chosen


def _sharpness(index: Index, picture: int) -> float:
    return float(np.abs(cv2.Laplacian(grey(index.glimpses.inner[picture]), -1)).mean())


def _step_loss(index: Index, first: int, second: int) -> float:
    """The share of the picture that tracking loses between two near pictures."""
    fixed, moving = index.glimpses.small(first), index.glimpses.small(second)
    flow = index.glimpses.motion(fixed, moving)
    misses: Image = np.abs(blurred(pull(moving, flow) - fixed, 0.7))
    unexplained = np.minimum(misses / (fixed.std() + 0.01), 1)
    leaving = float(np.abs(flow / fixed.shape[::-1]).mean((0, 1)).sum())
    return float((unexplained**2).mean() + 0.1 * unexplained.mean()) + leaving + 0.001 * (second - first)


def suggest_pictures(source: Source, index: Index, count: int | None, existing: Sequence[int] = ()) -> Suggestion:
    """Up to `count` pictures to add to the `existing` ones; None chooses how many. Shots are covered first."""
    if count is not None and count < 1:
        raise VidsslError(f"Cannot suggest {count} frames; ask for 1 or more.")
    following = [*(shot.dissolve for shot in index.shots[1:]), 0]
    coverages = [
        _Coverage(source, index, shot, out, sorted({each for each in existing if shot.start <= each < shot.stop}))
        for shot, out in zip(index.shots, following, strict=True)
    ]
    queue: list[tuple[bool, float, int, list[int]]] = []

    def propose(shot: int) -> None:
        gain, chosen = coverages[shot].proposal()
        if gain > -np.inf:
            heapq.heappush(queue, (bool(coverages[shot].fixed or coverages[shot].chosen), -gain, shot, chosen))

    for shot in range(len(coverages)):
        propose(shot)
    added = 0
    while queue and added != count:
        covered, loss, shot, chosen = heapq.heappop(queue)
        if count is None and covered and -loss < WORTHWHILE_SECONDS:
            break
        coverages[shot].chosen = chosen
        added += 1
        propose(shot)
    pictures = [coverage.pictures[place] for coverage in coverages for place in coverage.chosen]
    uncovered = [shot for shot, coverage in enumerate(coverages) if not coverage.fixed + coverage.chosen]
    return Suggestion(sorted(pictures), uncovered)
