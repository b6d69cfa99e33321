"""An output that is numbered image files, or one still."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from torch import Tensor

from vidssl.errors import VidsslError
from vidssl.media.icc import convert_profile
from vidssl.media.image_files import read_header, read_image
from vidssl.media.image_writing import image_storage, to_pixels, write_image
from vidssl.media.numbering import Pattern
from vidssl.media.output import Chore, FrameSink, OutputPlan
from vidssl.media.pictures import Tinted
from vidssl.media.source import Source, Storage
from vidssl.media.staging import sync, writing_errors
from vidssl.progress import Progress

# Of the uncompressed size.
_TYPICAL_SIZE = {".dpx": 1.07}


class SequencePlan(OutputPlan):
    joins_segments = False
    _threads = min(8, os.cpu_count() or 1)

    def __init__(self, source: Source, path: Path, frames: range | None, colour: bool) -> None:
        super().__init__(source, path, frames)
        self._pattern, self._suffix, self._colour = Pattern.parse(path), path.suffix.lower(), colour

    def existing_files(self) -> list[Path]:
        if self._pattern is None:
            return [self.path] if os.path.lexists(self.path) else []
        existing = self._pattern.existing()
        if self._frames is None:
            return list(existing.values())
        return [file for number, file in existing.items() if number in self._numbers]

    def estimated_bytes(self, size: tuple[int, int]) -> int:
        storage = self._storage
        samples = self._frame_count * size[0] * size[1] * ((1 if storage.grey else 3) + storage.alpha)
        return round(samples * storage.depth / 8 * _TYPICAL_SIZE.get(self._suffix, 0.6))

    def check(self, size: tuple[int, int]) -> None:
        super().check(size)
        if self._pattern is None and self._frame_count > 1:
            raise needs_numbers(self.path)
        if self._pattern and self._frames is None and (stale := self._pattern.existing().keys() - set(self._numbers)):
            raise VidsslError(
                f"{self._pattern.file(min(stale))} would be left among the new frames. "
                "Remove the old sequence, or choose another folder with -o."
            )

    @property
    def recipe(self) -> list[str]:
        return [self.path.name]

    def join(self, segments: Sequence[Path], size: tuple[int, int], stage: Path, progress: Progress) -> list[Path]:
        return [file for folder in segments for file in sorted(folder.glob("*"))]

    @property
    def _storage(self) -> Storage:
        return image_storage(self._suffix, self._source.storage, self._colour)

    @property
    def _numbers(self) -> range:
        first = self._source.first_number + self._first_frame
        return range(first, first + self._frame_count)

    @contextmanager
    def _sink(self, frames: range, size: tuple[int, int], folder: Path) -> Iterator[FrameSink]:
        source, storage, originals = self._source, self._storage, self._source.files()
        same_kind, aspect = originals[0].suffix.lower() == self._suffix, float(source.pixel_aspect_at(size))

        def file(position: int) -> Path:
            number = source.first_number + position
            return folder / (self._pattern.file(number) if self._pattern else self.path).name

        def save(position: int, pixels: NDArray[Any]) -> None:
            header = read_header(originals[position]) if same_kind else None
            write_image(file(position), pixels, storage, aspect, header)
            sync(file(position))

        def convert(position: int, rgb: Tensor | Tinted, alpha: Tensor | None) -> Chore:
            assert isinstance(rgb, Tensor)
            if not source.storage.grey:
                rgb = convert_profile(originals[0], rgb, source.storage.icc_profile, storage)
            alpha = None if alpha is None else source.orientation.upright(alpha)
            return partial(save, position, to_pixels(source.orientation.upright(rgb), alpha, storage, self._suffix))

        yield convert
        try:
            for position in frames:
                read_header(file(position))
            # Some writers miss a full disk when they close a file. The next file fails, unless there is none.
            read_image(file(frames[-1]))
        except VidsslError as error:
            with writing_errors(self.path.parent):
                raise OSError("a frame does not read back") from error


def needs_numbers(path: Path) -> VidsslError:
    return VidsslError(f"{path} names one image, but there are several frames. Use -o {path.stem}_%06d{path.suffix}.")
