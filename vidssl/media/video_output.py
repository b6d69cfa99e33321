"""An output that is one video file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import av
from torch import Tensor

from vidssl import color
from vidssl.errors import VidsslError
from vidssl.media.encoding import VideoFormat
from vidssl.media.icc import convert_profile
from vidssl.media.muxing import VideoFile, lone_encoder, trial_header, try_out
from vidssl.media.output import Chore, FrameSink, OutputPlan
from vidssl.media.packets import joined_packets, writing_packets
from vidssl.media.pictures import Tinted
from vidssl.media.pixel_layout import Planes
from vidssl.media.rates import is_steady
from vidssl.media.source import Storage
from vidssl.media.staging import sync, writing_errors
from vidssl.media.timeline import Timeline
from vidssl.progress import Progress, tracked


class VideoPlan(OutputPlan):
    joins_segments = True

    def __init__(self, chosen: VideoFormat, tracks: list[int], path: Path, frames: range | None) -> None:
        super().__init__(chosen.source, path, frames)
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

    def existing_files(self) -> list[Path]:
        return [self.path] if os.path.lexists(self.path) else []

    @property
    def recipe(self) -> list[str]:
        chosen = self._chosen
        parts = [chosen.container.suffix, chosen.codec.encoder, chosen.quality, str(self._frames)]
        # Segments share one header, which a hardware encoder's driver has a say in.
        drivers = [f"a driver with the header {trial_header(chosen).hex()}"] if chosen.codec.on_hardware else []
        return [*parts, f"PyAV {av.__version__}", *drivers]

    def join(self, segments: Sequence[Path], size: tuple[int, int], stage: Path, progress: Progress) -> list[Path]:
        timeline, path = Timeline.of(self._source, self._frames), stage / self.path.name
        with self._encoding_errors(self.path.parent):
            with VideoFile(path, self._chosen, size, timeline, self._tracks) as file:
                for packet in tracked(joined_packets(segments, timeline), progress, "Joining", self._frame_count):
                    file.add(packet)
                file.finish()
            sync(path)
        return [path]

    @contextmanager
    def _sink(self, frames: range, size: tuple[int, int], folder: Path) -> Iterator[FrameSink]:
        source, signal, space = self._source, self._chosen.signal(size), self._chosen.space

        def add(planes: Planes | None) -> None:
            with self._encoding_errors(folder):
                packets.add(encoder.encode(planes))

        def convert(position: int, pixels: Tensor | Tinted, alpha: Tensor | None) -> Chore:
            if isinstance(pixels, Tensor):
                rgb = convert_profile(source.files()[0], pixels, source.storage.icc_profile, Storage())
                pixels = color.from_display(rgb, space)
            return partial(add, signal.to_planes(pixels, alpha))

        timeline, first = Timeline.of(source, self._frames), frames.start - self._first_frame
        with (
            writing_errors(folder),
            lone_encoder(self._chosen, size, timeline, first) as encoder,
            writing_packets(folder) as packets,
        ):
            yield convert
            add(None)

    @contextmanager
    def _encoding_errors(self, folder: Path) -> Iterator[None]:
        try:
            with writing_errors(folder):
                yield
        except (av.FFmpegError, ValueError) as error:
            reason = error.strerror if isinstance(error, av.FFmpegError) else error
            raise VidsslError(
                f"{self.path} could not be written whole ({reason}). Check the free space, or try .mkv with -o."
            ) from error
