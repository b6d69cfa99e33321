"""What the rest of vidssl knows of a video or an image sequence."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from torch import Tensor


@dataclass(frozen=True)
class Picture:
    """One moment: a progressive frame, or one field of an interlaced frame at full height."""

    index: int
    """Counts pictures from 0 in display order."""
    rgb: Tensor
    """(3, H, W) float32, upright and display-encoded. 0 to 1 is nominal: nothing is clamped."""
    alpha: Tensor | None = None
    """(1, H, W) float32."""


class Source(ABC):
    """Pictures by index. `scan` must have run to its end before `len` or `read`."""

    path: Path
    size: tuple[int, int]
    """Width and height of an upright picture."""
    pixel_aspect: Fraction
    rate: Fraction
    """Nominal frames a second."""
    first_number: int
    """What users call the first frame: 0 in a video, its own number in a sequence."""
    pictures_per_frame: int
    """2 for interlaced video, else 1."""
    estimated_pictures: int
    """From the header; for progress bars only."""
    luma_weights: tuple[float, float, float] | None
    """The red, green and blue weights of a YCbCr or grey video's luma plane. None for RGB."""
    timecode: str | None

    @abstractmethod
    def scan(self, size: tuple[int, int]) -> Iterator[NDArray[np.uint8]]:
        """Decode everything once, noting timestamps and damage. Yields an (h, w, 3) RGB thumbnail of each picture."""

    @abstractmethod
    def __len__(self) -> int:
        """The number of pictures."""

    @abstractmethod
    def read(self, start: int, stop: int) -> Iterator[Picture]:
        """Pictures start to stop − 1. Several iterators may be open at once, in different threads."""

    def frame_number(self, index: int) -> int:
        """What users call the frame that holds a picture."""
        return self.first_number + index // self.pictures_per_frame

    def picture_index(self, frame_number: int) -> int:
        """The first picture of a frame."""
        return (frame_number - self.first_number) * self.pictures_per_frame
