"""An output that is one video file."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import av
from torch import Tensor

from vidssl import color
from vidssl.errors import VidsslError
from vidssl.media.encoding import VideoFormat
from vidssl.media.icc import convert_profile
from vidssl.media.muxing import VideoFile, try_out
from vidssl.media.options import WriteOptions
from vidssl.media.output import FrameSink, Job, OutputPlan
from vidssl.media.pixel_layout import Planes
from vidssl.media.rates import is_steady
from vidssl.media.source import Storage
from vidssl.media.staging import writing_errors
from vidssl.media.timeline import Timeline


class VideoPlan(OutputPlan):
    def __init__(
        self, chosen: VideoFormat, tracks: list[int], path: Path, options: WriteOptions, frames: range | None
    ) -> None:
        super().__init__(chosen.source, path, options, frames)
        self._chosen, self._tracks = chosen, tracks
        self.luma_weights = chosen.luma_weights

    def check(self, size: tuple[int, int]) -> None:
        super().check(size)
        chosen = self._chosen
        if problem := try_out(chosen, size, self._tracks):
            raise VidsslError(
                f"{chosen.codec.name} in {chosen.container.suffix} cannot hold {size[0]}x{size[1]} pictures "
                f"({problem}). Choose another --codec; ffv1 in .mkv takes any size."
            )
        timeline, rate = Timeline.of(self._source, self._frames), self._source.output_rate
        if chosen.container.muxer == "mxf" and not is_steady(timeline.times[:-1], timeline.time_base, rate):
            raise VidsslError(f"MXF cannot hold the variable frame rate of {self._source.path}. Write a .mov with -o.")

    def estimated_bytes(self, size: tuple[int, int]) -> int:
        codec, layout = self._chosen.codec, self._chosen.signal(size).layout
        planes = 1 + layout.alpha + (0 if layout.family == "gray" else 2 / 2 ** sum(layout.halvings))
        # The bits beyond eight are mostly noise, which a lossless codec cannot compress.
        bits = codec.bits_per_sample + (layout.depth - 8 if codec.name == "ffv1" else 0)
        return round(self._frame_count * size[0] * size[1] * planes * bits / 8)

    @contextmanager
    def _sink(self, folder: Path, size: tuple[int, int]) -> Iterator[FrameSink]:
        source, signal, space = self._source, self._chosen.signal(size), self._chosen.space

        def add(planes: Planes) -> None:
            with self._encoding_errors():
                file.add(planes)

        def convert(position: int, rgb: Tensor, alpha: Tensor | None) -> Job:
            rgb = convert_profile(source.files()[0], rgb, source.storage.icc_profile, Storage())
            return partial(add, signal.to_planes(color.from_display(rgb, space), alpha))

        timeline = Timeline.of(source, self._frames)
        with self._encoding_errors():
            file = VideoFile(folder / self.path.name, self._chosen, size, timeline, self._tracks)
        with file:
            yield convert
            with self._encoding_errors():
                file.finish()

    @contextmanager
    def _encoding_errors(self) -> Iterator[None]:
        try:
            with writing_errors(self.path.parent):
                yield
        except (av.FFmpegError, ValueError) as error:
            reason = error.strerror if isinstance(error, av.FFmpegError) else error
            raise VidsslError(
                f"{self.path} could not be written whole ({reason}). Check the free space, or try .mkv with -o."
            ) from error
