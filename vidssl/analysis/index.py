"""What one decoding pass learns about a film."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from vidssl.analysis.bars import find_picture_area
from vidssl.analysis.fades import fade_levels
from vidssl.analysis.glimpses import THUMBNAIL_PIXELS, Glimpses
from vidssl.analysis.looks import Box, Image, blurred, grey, scaled_box, size_within
from vidssl.analysis.repeats import find_repeats
from vidssl.analysis.shot_lists import read_shot_list, shot_list_format
from vidssl.analysis.shots import Shot, find_shots
from vidssl.analysis.tables import read_text
from vidssl.analysis.thumbnails import map_thumbnails, scan_thumbnails
from vidssl.media.source import Source
from vidssl.progress import Progress


@dataclass(frozen=True)
class Index:
    thumbnails: NDArray[np.uint8]
    """(N, h, w, 3) RGB, mapped from disk."""
    shots: list[Shot]
    repeats: NDArray[np.bool_]
    """True where a picture repeats the one before it."""
    levels: NDArray[np.float32]
    """1 normally, falling to 0 through a fade to or from black or white."""
    picture_area: Box
    """Left, top, right and bottom, inside any bars."""
    glimpses: Glimpses
    _portraits: dict[int, tuple[Image, Image]] = field(default_factory=dict, repr=False)

    def shot_of(self, picture: int) -> int:
        return bisect_right(self.shots, picture, key=lambda shot: shot.start) - 1

    def similar_shots(self, shot: int, among: Sequence[int]) -> list[int]:
        """`among`, the most similar to `shot` first."""
        return sorted(among, key=lambda other: self.likeness(shot, other), reverse=True)

    def likeness(self, shot: int, other: int) -> float:
        same_tones = float(self.portrait(shot)[1] @ self.portrait(other)[1])
        # Neighbours in time tend to share a scene, which settles near ties.
        return self.same_framing(shot, other) + 2 * same_tones + 0.05 / (1 + abs(other - shot))

    def same_framing(self, shot: int, other: int) -> float:
        """1 where two shots show the very same view at some moment, and near 0 for unrelated ones."""
        return max(float((self.portrait(shot)[0] @ self.portrait(other)[0].T).max()), 0) ** 2

    def portrait(self, shot: int) -> tuple[Image, Image]:
        """Unit vectors: a few of a shot's sketches, and its histogram of brightness by texture and by colour."""
        if shot not in self._portraits:
            pictures = np.arange(self.shots[shot].start, self.shots[shot].stop)
            pictures = pictures[self.levels[pictures] >= 0.9 * self.levels[pictures].max()]
            pictures = pictures[np.linspace(0, len(pictures) - 1, 7)[1:-1].astype(int)]
            layouts = self.glimpses.sketches[pictures].reshape(len(pictures), -1)
            pixels = np.concatenate(self.glimpses.inner[pictures])
            shade = grey(pixels)
            texture = np.sqrt(blurred(np.abs(shade - blurred(shade, 1)), 1.5))
            lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab)
            counts = [
                cv2.calcHist([shade, texture], [0, 1], None, [24, 6], [0, 1.001, 0, 0.3]),
                cv2.calcHist([lab], [1, 2], None, [16, 16], [80, 176, 80, 176]),
            ]
            tones = np.sqrt(np.concatenate([blurred(np.asarray(count), 0.7).ravel() for count in counts]))
            self._portraits[shot] = _unit(layouts), _unit(tones)
        return self._portraits[shot]


def _unit(vectors: Image) -> Image:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6))


def index_source(
    source: Source, work: Path, progress: Progress, shot_list: Path | None = None, resume: bool = False
) -> Index:
    """Scan the source. The index keeps files in `work`, and is of use for as long as they are there.

    With `resume`, `work` is this film's own, and a scan that was stopped there goes on.
    """
    if shot_list:
        # A mistyped name should not have to wait for the scan.
        shot_list_format(shot_list)
        read_text(shot_list)
    work.mkdir(parents=True, exist_ok=True)
    size = size_within(source.size, THUMBNAIL_PIXELS)
    scan_thumbnails(source, size, work, progress, resume)
    thumbnails = map_thumbnails(size, work)
    area = find_picture_area(source, thumbnails)
    glimpses = Glimpses(size, scaled_box(area, source.size, size), work)
    levels = fade_levels(glimpses.brightness, glimpses.contrast)
    shots = read_shot_list(shot_list, source) if shot_list else find_shots(glimpses, levels)
    return Index(thumbnails, shots, find_repeats(source, thumbnails, progress), levels, area, glimpses)


def keep_index(index: Index, source: Source, work: Path) -> None:
    """Add to the index's files what `recall_index` needs."""
    (work / "scan.json").write_bytes(source.findings())
    shots = [astuple(shot) for shot in index.shots]
    np.savez(work / "index.npz", shots=shots, repeats=index.repeats, levels=index.levels, area=index.picture_area)


def recall_index(source: Source, work: Path) -> Index:
    """The source counts as scanned afterwards."""
    source.recall((work / "scan.json").read_bytes())
    size = size_within(source.size, THUMBNAIL_PIXELS)
    with np.load(work / "index.npz") as kept:
        shots, area = [Shot(*shot) for shot in kept["shots"].tolist()], tuple(kept["area"].tolist())
        glimpses = Glimpses(size, scaled_box(area, source.size, size), work, measured=True)
        return Index(map_thumbnails(size, work), shots, kept["repeats"], kept["levels"], area, glimpses)
