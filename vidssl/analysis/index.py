"""What one decoding pass learns about a film."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidssl.analysis.shots import Shot, find_shots
from vidssl.media.source import Source
from vidssl.progress import Progress, tracked


@dataclass(frozen=True)
class Index:
    thumbnails: NDArray[np.uint8]
    shots: list[Shot]
    repeats: NDArray[np.bool_]
    levels: NDArray[np.float32]
    picture_area: tuple[int, int, int, int]

    def shot_of(self, picture: int) -> int:
        return bisect_right(self.shots, picture, key=lambda shot: shot.start) - 1

    def similar_shots(self, shot: int, among: Sequence[int]) -> list[int]:
        return sorted(among, key=lambda other: abs(other - shot))


def index_source(source: Source, work: Path, progress: Progress, shot_list: Path | None = None) -> Index:
    thumbnails = np.stack(list(tracked(source.scan((96, 54)), progress, "Indexing", source.estimated_pictures)))
    count = len(thumbnails)
    return Index(
        thumbnails, find_shots(thumbnails), np.zeros(count, bool), np.ones(count, np.float32), (0, 0, *source.size)
    )
