"""What the rest of vidssl knows of a video or an image sequence."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidssl.media.options import ReadOptions
from vidssl.media.orientation import Orientation
from vidssl.media.pictures import Picture
from vidssl.progress import Progress

Notice = Callable[[str], None]
SILENT: Notice = Progress().notice
UNTAGGED = 2
"""ITU-T H.273's code for unspecified primaries, transfer or matrix."""


@dataclass(frozen=True)
class Storage:
    """How a source's files hold their pixels, which is what an output must match."""

    depth: int = 8
    floating: bool = False
    grey: bool = False
    alpha: bool = False
    space: str = "display"
    primaries: int = UNTAGGED
    transfer: int = UNTAGGED
    icc_profile: bytes | None = None

    @property
    def hdr(self) -> bool:
        """PQ or HLG."""
        return self.transfer in (16, 18)

    @property
    def integer_space(self) -> str:
        """The space to write as integers, in which linear floats would band and look dark."""
        return "display" if self.floating and self.space == "linear" else self.space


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
    options = ReadOptions()
    storage = Storage()
    orientation = Orientation()
    first_field: int | None = None
    """The first line (0 or 1) of the earlier field, when pictures are fields that the writer must weave."""
    damage: str | None = None
    """What `scan` found wrong, and where."""

    @abstractmethod
    def scan(self, size: tuple[int, int]) -> Iterator[NDArray[np.uint8]]:
        """Decode everything once, noting timestamps and damage. Yields an (h, w, 3) RGB thumbnail of each picture."""

    def bookmark(self, pictures: int) -> bytes | None:
        """During a scan that has given this many pictures: what `resume_scan` needs. None if it cannot be had."""
        return None

    def resume_scan(self, pictures: int, bookmark: bytes) -> None:
        """Make the next `scan` leave out the pictures before a bookmark in the same files."""
        raise NotImplementedError

    def findings(self) -> bytes:
        """What `scan` found, as JSON."""
        raise NotImplementedError

    def recall(self, findings: bytes) -> None:
        """In place of `scan`: take the findings of an earlier one of the same files."""
        raise NotImplementedError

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

    def pixel_aspect_at(self, size: tuple[int, int]) -> Fraction:
        """The pixel aspect that keeps the picture's shape at another upright size."""
        stretch = Fraction(self.size[0] * size[1], self.size[1] * size[0])
        if stretch == 1:
            return self.pixel_aspect
        aspect = self.pixel_aspect * stretch
        # Sizes are rounded to whole pixels, and broadcast aspects leave out the blanking.
        return Fraction(1) if abs(aspect - 1) < 0.025 else aspect.limit_denominator(1000)

    @property
    def pictures_per_output_frame(self) -> int:
        """2 when fields are woven back, 1 for progressive and deinterlaced pictures."""
        return 1 if self.first_field is None else 2

    @property
    def output_rate(self) -> Fraction:
        return self.rate * self.pictures_per_frame / self.pictures_per_output_frame

    def checked_range(self, start: int, stop: int) -> range:
        if start < 0 or stop > len(self):
            raise IndexError(f"pictures {start} to {stop - 1} are not all among the {len(self)} of {self.path}")
        return range(start, stop)

    def files(self) -> list[Path]:
        """Every file that is read."""
        return [self.path]

    def describe(self) -> dict[str, str]:
        """Facts for people to read."""
        storage = self.storage
        facts = {
            "size": f"{self.size[0]}x{self.size[1]}",
            "pixel aspect": f"{self.pixel_aspect.numerator}:{self.pixel_aspect.denominator}",
            "rate": f"{self.rate} frames a second",
            "depth": f"{storage.depth}-bit{' float' * storage.floating}{' with alpha' * storage.alpha}",
            "space": storage.space,
            "timecode": self.timecode,
            "damage": self.damage,
        }
        return {name: fact for name, fact in facts.items() if fact}
