"""Numbered image files as a source of pictures."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import OpenImageIO as oiio
import torch
from numpy.typing import NDArray
from torch import Tensor

from vidssl.errors import VidsslError
from vidssl.frames import Size
from vidssl.media.cache import FrameCache
from vidssl.media.image_files import ImageFile, picture_channels, read_header, read_image
from vidssl.media.numbering import Pattern
from vidssl.media.options import ReadOptions
from vidssl.media.pictures import Picture, Pixels
from vidssl.media.rates import standard_rate
from vidssl.media.samples import to_thumbnail
from vidssl.media.source import Notice, Source

DEFAULT_RATE = Fraction(24)


@dataclass(frozen=True)
class _FilePixels(Pixels):
    image: ImageFile
    space: str

    @property
    def size(self) -> Size:
        return self.image.pixels.shape[1], self.image.pixels.shape[0]

    @property
    def nbytes(self) -> int:
        return self.image.pixels.nbytes

    def rgb(self, device: torch.device) -> Tensor:
        return self.image.rgb(self.space, device)


class SequenceSource(Source):
    _first_to_scan = 0

    def __init__(
        self, path: Path, frames: dict[int, Path], pattern: Pattern | None, options: ReadOptions, notice: Notice
    ) -> None:
        """`frames` are consecutive. A single still has no pattern."""
        self.path, self.pattern, self.options = path, pattern, options
        self._files = list(frames.values())
        self._cache: FrameCache[ImageFile] = FrameCache()
        header, first = read_header(self._files[0]), read_image(self._files[0])
        self.size = first.pixels.shape[1], first.pixels.shape[0]
        self.storage = replace(first.storage, space=options.input_space or first.storage.space)
        if (self.storage.icc_profile or b"")[16:20] == b"CMYK":  # It does not describe the RGB that is read.
            self.storage = replace(self.storage, icc_profile=None)
        self.pixel_aspect = Fraction(header.get_float_attribute("PixelAspectRatio", 1) or 1).limit_denominator(1000)
        self.stated_rate = options.fps or _rate(header)
        self.rate = self.stated_rate or DEFAULT_RATE
        self.first_number = min(frames)
        self.pictures_per_frame, self.estimated_pictures = 1, len(frames)
        self.luma_weights = None
        self.timecode = _timecode(header)
        if extra := [name for at, name in enumerate(header.channelnames) if at not in picture_channels(header)]:
            notice(f"Channels {', '.join(extra)} of {path.name} are not part of the picture, and are left out.")

    def scan(self, size: tuple[int, int]) -> Iterator[NDArray[np.uint8]]:
        for index in range(self._first_to_scan, len(self)):
            image = self._image(index)
            small = cv2.resize(image.pixels, size, interpolation=cv2.INTER_AREA).reshape(size[1], size[0], -1)
            yield to_thumbnail(replace(image, pixels=small).rgb(self.storage.space))

    def findings(self) -> bytes:
        return json.dumps({name: getattr(self.storage, name) for name in ("depth", "grey", "alpha")}).encode()

    def recall(self, findings: bytes) -> None:
        self.storage = replace(self.storage, **json.loads(findings))

    def bookmark(self, pictures: int) -> bytes:
        return self.findings()

    def resume_scan(self, pictures: int, bookmark: bytes) -> None:
        self._first_to_scan = pictures
        self.recall(bookmark)

    def __len__(self) -> int:
        return len(self._files)

    def read(self, start: int, stop: int) -> Iterator[Picture]:
        for index in self.checked_range(start, stop):
            image = self._image(index)
            yield Picture(index, _FilePixels(image, self.storage.space), image.alpha())

    def files(self) -> list[Path]:
        return self._files

    def describe(self) -> dict[str, str]:
        return {
            "files": (self.pattern.path if self.pattern else self.path).name,
            "frames": f"{len(self)} ({self.first_number}-{self.frame_number(len(self) - 1)})",
            **super().describe(),
        }

    def _image(self, index: int) -> ImageFile:
        if (image := self._cache.get(index)) is not None:
            return image
        image = read_image(self._files[index])
        height, width, _ = image.pixels.shape
        if (width, height) != self.size:
            raise VidsslError(
                f"{self._files[index]} is {width}x{height}, but the sequence starts at "
                f"{self.size[0]}x{self.size[1]}. Export every frame at one size, or pass --photos."
            )
        # PNG optimisers store each frame in as little as it needs; the output must hold the richest.
        known, found = self.storage, image.storage
        self.storage = replace(
            known, depth=max(known.depth, found.depth), grey=known.grey and found.grey, alpha=known.alpha or found.alpha
        )
        self._cache.put(index, image, image.pixels.nbytes)
        return image


def _rate(header: oiio.ImageSpec) -> Fraction | None:
    if (exact := header.getattribute("FramesPerSecond")) and isinstance(exact, tuple) and all(exact):
        return Fraction(*exact)
    rate = header.get_float_attribute("dpx:FrameRate")
    return standard_rate(rate) if 1 <= rate <= 1000 else None


def _timecode(header: oiio.ImageSpec) -> str | None:
    """SMPTE 12M packs it as decimal digits, with flags in the spare bits. Writers leave 0 or all ones for none."""
    packed, _ = header.getattribute("smpte:TimeCode") or (0, 0)
    if packed in (0, 0xFFFFFFFF):
        return None
    digits = f"{packed & 0x3F7F7F3F:08x}"
    return f"{digits[:2]}:{digits[2:4]}:{digits[4:6]}{';' if packed & 0x40 else ':'}{digits[6:]}"
