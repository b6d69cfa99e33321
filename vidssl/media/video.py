"""A video file as a source of pictures."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
import torch
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter
from numpy.typing import NDArray
from pydantic import TypeAdapter

from vidssl import color
from vidssl.errors import VidsslError
from vidssl.media.cache import FrameCache
from vidssl.media.demuxing import open_container
from vidssl.media.filters import FilterChain
from vidssl.media.options import ReadOptions
from vidssl.media.orientation import Orientation
from vidssl.media.pictures import Picture
from vidssl.media.probing import probe
from vidssl.media.rates import true_rate
from vidssl.media.samples import to_thumbnail
from vidssl.media.scanning import FrameIndex, Scanner
from vidssl.media.seeking import FrameSeeker, conform, frame_bytes, keepable
from vidssl.media.source import Notice, Source
from vidssl.media.tracks import describe_track
from vidssl.media.video_pixels import VideoPixels
from vidssl.media.video_signal import MATRICES, Signal


class VideoSource(Source):
    _scanner: Scanner | None = None
    _known: FrameIndex | None = None

    def __init__(self, path: Path, options: ReadOptions, deinterlace: bool, notice: Notice) -> None:
        self.facts = facts = probe(path, options)
        if options.fps is not None and options.fps != facts.rate:
            raise VidsslError(f"{path} is a video, whose own timestamps are kept. Use --fps only with sequences.")
        self.path, self.options, self._notice = path, options, notice
        if facts.display_matrix:
            self.orientation = Orientation.from_display_matrix(facts.display_matrix)
        self.size = self.orientation.turn_size(facts.size)
        self.pixel_aspect = 1 / facts.pixel_aspect if self.orientation.transposed else facts.pixel_aspect
        self.rate, self.timecode, self.storage = facts.rate, facts.timecode, facts.storage
        self.first_number = 0
        self.pictures_per_frame = 2 if facts.signal.interlaced else 1
        self.estimated_pictures = facts.estimated_frames * self.pictures_per_frame
        self.luma_weights = facts.signal.luma_weights
        self._deinterlacing = deinterlace and facts.signal.interlaced
        self.first_field = None if deinterlace else facts.first_field
        self._scanned: tuple[FrameIndex, FrameSeeker] | None = None
        if self._deinterlacing:
            notice(f"{path.name} is interlaced. It is deinterlaced to {float(self.output_rate):g} frames a second.")

    def scan(self, size: tuple[int, int]) -> Iterator[NDArray[np.uint8]]:
        scanner, scaler = Scanner(self.path, self.facts, self._known), VideoReformatter()
        self._scanner, self._known = scanner, None
        sizes, interlaced_frames = {self.facts.size}, 0
        cache: FrameCache[av.VideoFrame] = FrameCache()
        for number, frame in enumerate(scanner, len(scanner.index)):
            # The first frames are the first to be wanted again, and a short clip is never decoded twice.
            if cache.has_room_for(frame_bytes(frame)) and not scanner.index.damage:
                cache.put(number, keepable(frame, self.facts), frame_bytes(frame))
            sizes.add((frame.width, frame.height))
            interlaced_frames += frame.interlaced_frame
            for moment in self._moments(frame):
                yield self._thumbnail(moment, self.orientation.turn_size(size), scaler)
        self._adopt(scanner.index, cache)
        if interlaced_frames and self.pictures_per_frame == 1:
            self._notice(
                f"{self.path.name} starts progressive and is treated so, but {interlaced_frames} frames are interlaced."
            )
        if len(sizes) > 1:
            self._notice(f"{self.path.name} changes size on the way. Every frame is scaled to the first one's.")

    def findings(self) -> bytes:
        return TypeAdapter(FrameIndex).dump_json(self.index)

    def recall(self, findings: bytes) -> None:
        self._adopt(TypeAdapter(FrameIndex).validate_json(findings), FrameCache())

    def _adopt(self, index: FrameIndex, cache: FrameCache[av.VideoFrame]) -> None:
        self._scanned = index, FrameSeeker(self.path, self.facts, index, cache)
        self.rate = true_rate(index.times[:-1], self.facts.time_base, self.facts.rate)
        self.damage = index.damage
        if self.damage:
            self._notice(f"{self.path.name} is {self.damage}.")

    def bookmark(self, pictures: int) -> bytes | None:
        known = self._scanner and self._scanner.so_far(pictures // self.pictures_per_frame)
        return TypeAdapter(FrameIndex).dump_json(known) if known else None

    def resume_scan(self, pictures: int, bookmark: bytes) -> None:
        self._known = TypeAdapter(FrameIndex).validate_json(bookmark)

    @property
    def index(self) -> FrameIndex:
        return self._after_scan()[0]

    def __len__(self) -> int:
        return len(self.index) * self.pictures_per_frame

    def read(self, start: int, stop: int) -> Iterator[Picture]:
        wanted = self.checked_range(start, stop)
        first_frame, skipped = divmod(start, self.pictures_per_frame)
        images = self._deinterlaced(first_frame) if self._deinterlacing else self._images(first_frame)
        for index, pixels in zip(wanted, islice(images, skipped, None), strict=False):
            yield Picture(index, pixels, pixels.alpha())

    def describe(self) -> dict[str, str]:
        facts, signal = self.facts, self.facts.signal
        primaries = {int(code): code.name.lower() for code in ColorPrimaries}.get(self.storage.primaries, "other")
        transfer = {int(code): code.name.lower() for code in ColorTrc}.get(self.storage.transfer, "other")
        matrix = "RGB" if signal.luma_weights is None else f"{MATRICES[signal.matrix].name} matrix"
        with open_container(self.path) as container:
            tracks = [describe_track(stream) for stream in container.streams if stream.index != facts.stream_index]
            chapters = len(container.chapters())
        return {
            "codec": f"{facts.codec} ({facts.profile})" if facts.profile else facts.codec,
            "pixel format": facts.pixel_format,
            "frames": str(len(self.index)) if self._scanned else f"about {facts.estimated_frames}",
            **super().describe(),
            "colour": f"{matrix}, {'full' if signal.full_range else 'limited'} range, "
            f"{primaries} primaries, {transfer} transfer",
            "fields": {None: "progressive", 0: "top first", 1: "bottom first"}[facts.first_field],
            "orientation": "upright" if self.orientation == Orientation() else "stored turned or mirrored",
            "other tracks": "; ".join(tracks) or "none",
            "chapters": str(chapters),
        }

    def _after_scan(self) -> tuple[FrameIndex, FrameSeeker]:
        if self._scanned is None:
            raise RuntimeError("scan() must run to its end first")
        return self._scanned

    def _frames(self, first: int) -> Iterator[av.VideoFrame]:
        index, seeker = self._after_scan()
        return map(seeker.frame, range(first, len(index)))

    def _images(self, first_frame: int) -> Iterator[VideoPixels]:
        fields = [None] if self.first_field is None else [self.first_field, 1 - self.first_field]
        return (
            self._pixels(frame, self.facts.signal, field) for frame in self._frames(first_frame) for field in fields
        )

    def _pixels(self, frame: av.VideoFrame, signal: Signal, field: int | None = None) -> VideoPixels:
        return VideoPixels(signal.layout.planes(frame), signal, self.storage.space, self.orientation, field)

    def _deinterlaced(self, first_frame: int) -> Iterator[VideoPixels]:
        """bwdif looks one frame back, so it starts a frame early and gives the same wherever a read begins."""
        signal = replace(self.facts.signal, interlaced=False)
        lead_in = min(first_frame, 1)
        frames = self._frames(first_frame - lead_in)
        first = next(frames)
        bwdif = FilterChain(first, f"bwdif=mode=send_field:parity={self.facts.first_field}:deint=all")
        fields = chain.from_iterable(map(bwdif.push, chain([first], frames, [None])))
        for field in islice(fields, 2 * lead_in, None):
            yield self._pixels(conform(field, self.facts), signal)

    def _moments(self, frame: av.VideoFrame) -> list[av.VideoFrame]:
        """The frame itself, or its fields at half height."""
        if (first := self.facts.first_field) is None:
            return [frame]
        layout = self.facts.signal.layout
        planes = layout.planes(conform(frame, self.facts))
        # Whole chroma rows for both fields, at any subsampling.
        rows = self.facts.size[1] // 8 * 8 or self.facts.size[1]
        whole = [plane[: len(plane) * rows // len(planes[0])] for plane in planes]
        return [layout.frame([plane[field::2] for plane in whole]) for field in (first, 1 - first)]

    def _thumbnail(self, frame: av.VideoFrame, size: tuple[int, int], scaler: VideoReformatter) -> NDArray[np.uint8]:
        signal = self.facts.signal
        matrix = None if signal.luma_weights is None else MATRICES[signal.matrix].swscale_code
        small = scaler.reformat(
            frame, *size, "rgb24", matrix, interpolation="AREA", src_color_range=signal.range_code, threads=1
        )
        rgb = self.orientation.upright(torch.tensor(small.to_ndarray()).permute(2, 0, 1))
        if self.storage.space == "display":
            return rgb.permute(1, 2, 0).contiguous().numpy()
        return to_thumbnail(color.to_display(rgb / 255, self.storage.space))
