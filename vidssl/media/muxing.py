"""Putting one video file together, and checking it afterwards."""

import io
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import av
import torch
from av.container import InputContainer

from vidssl.media.copying import TrackCopier, lasting_tags
from vidssl.media.demuxing import local_url, main_video, open_container
from vidssl.media.encoding import VideoEncoder, VideoFormat
from vidssl.media.timeline import Timeline
from vidssl.media.tracks import codec_name
from vidssl.media.video import VideoSource

# Every encoder takes this, and quickly. The real size is tried once it is known.
TRIAL_SIZE = (256, 256)
_TRIAL_PACKETS = 100
_TAGS_OF_ITUNES = frozenset(
    {"title", "artist", "album", "album_artist", "composer", "date", "comment", "genre", "copyright", "description"}
    | {"creation_time", "location", "location-eng"}
)


class VideoFile:
    """A context manager. Call `add` for each packet, then `finish`. Its own encoder gives the track's header."""

    def __init__(
        self,
        target: Path | io.BytesIO,
        chosen: VideoFormat,
        size: tuple[int, int],
        timeline: Timeline,
        tracks: list[int],
        packet_limit: int | None = None,
    ) -> None:
        self._target, self._chosen, self._timeline = target, chosen, timeline
        self._copier: TrackCopier | None = None
        source = chosen.source
        with ExitStack() as stack:
            original = stack.enter_context(open_container(source.path)) if isinstance(source, VideoSource) else None
            self._output = av.open(
                local_url(target) if isinstance(target, Path) else target,
                "w",
                format=chosen.container.muxer,
                container_options=self._muxer_options(original),
            )
            stack.callback(self._abandon)
            self.encoder = VideoEncoder(chosen, size, timeline, self._output, original)
            if original is not None:
                self._copier = TrackCopier(original, self._output, chosen.container, timeline)
                for index in tracks:
                    self._copier.add(index)
                self._copier.start(packet_limit)
            if timeline.timecode and chosen.container.muxer == "mxf":
                self._output.metadata["timecode"] = timeline.timecode
            self._output.start_encoding()
            self._cleanup = stack.pop_all()

    def __enter__(self) -> "VideoFile":
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def add(self, packet: "av.Packet[Any]") -> None:
        if self._copier is not None:
            self._copier.copy_until((packet.dts or 0) * self._timeline.time_base)
        packet.stream = self.encoder.stream
        self._output.mux(packet)

    def finish(self) -> None:
        """Complete the file and read it back. Raises ValueError if it does not hold what went in."""
        if self._copier is not None:
            self._copier.copy_until(None)
        self._output.close()
        if isinstance(self._target, Path):
            written = open_container(self._target)
        else:
            written = av.open(io.BytesIO(self._target.getvalue()), "r")
        with written:
            self._verify(written)

    def _verify(self, written: InputContainer) -> None:
        video = main_video(written)
        if video is None or not video.time_base:
            raise ValueError("it has no video track")
        stamps, filled, decoded = [], set(), False
        for packet in written.demux():
            if packet.size:
                filled.add(packet.stream_index)
            if packet.stream is video:
                decoded = decoded or bool(packet.decode())
                if packet.size and not packet.is_discard:
                    stamps.append(packet.pts or 0)
        times, time_base = self._timeline.times[:-1], self._timeline.time_base
        if not decoded or len(stamps) != len(times):
            raise ValueError(f"it holds {len(stamps) * decoded} frames of {len(times)}")
        stamps.sort()
        for number, (stamp, time) in enumerate(zip(stamps, times, strict=True)):
            if abs((stamp - stamps[0]) * video.time_base - (time - times[0]) * time_base) > video.time_base:
                raise ValueError(f"frame {number} is at the wrong time")
        found = Counter(codec_name(stream) for stream in written.streams if stream.index in filled - {video.index})
        if self._copier is not None and (lost := self._copier.codecs_copied() - found):
            raise ValueError(f"it lacks a track of {', '.join(lost)}")

    def _muxer_options(self, original: InputContainer | None) -> dict[str, str]:
        container = self._chosen.container
        if container.muxer == "mpegts":
            return {"mpegts_copyts": "1", "mpegts_m2ts_mode": str(int(container.suffix != ".ts"))}
        if container.muxer == "matroska":
            # Sound that primes its decoder starts before 0; by default, every track would shift to make room.
            return {"default_mode": "passthrough", "avoid_negative_ts": "disabled"}
        if not container.has_edit_lists:
            return {}
        # Edit lists, which hold each track's start, count in the movie's time scale: by default, milliseconds.
        scale = self._timeline.time_base.denominator
        decoders = [stream.codec_context for stream in original.streams.audio] if original else []
        sound = math.lcm(scale, *(decoder.sample_rate or 1 for decoder in decoders if decoder))
        options = {"video_track_timescale": str(scale), "movie_timescale": str(sound if sound < 10**6 else scale)}
        tags = lasting_tags(original.metadata) if original else {}
        # QuickTime keys hold any tag, but fewer players show them than the usual atoms.
        return options | ({"movflags": "use_metadata_tags"} if set(map(str.lower, tags)) - _TAGS_OF_ITUNES else {})

    def _abandon(self) -> None:
        with suppress(av.FFmpegError):  # The error that led here is the one to report.
            self._output.close()


@contextmanager
def lone_encoder(chosen: VideoFormat, size: tuple[int, int], timeline: Timeline, first: int) -> Iterator[VideoEncoder]:
    """Set up just as a `VideoFile`'s is, for the frames of the timeline from `first` on."""
    with (
        open_container(chosen.source.path) if isinstance(chosen.source, VideoSource) else nullcontext() as original,
        av.open(io.BytesIO(), "w", format=chosen.container.muxer) as unused,
    ):
        yield VideoEncoder(chosen, size, timeline, unused, original, first)


def trial_header(chosen: VideoFormat) -> bytes:
    with lone_encoder(chosen, TRIAL_SIZE, Timeline.sample(chosen.source), 0) as encoder:
        return bytes(encoder.stream.codec_context.extradata or b"")


def try_out(chosen: VideoFormat, size: tuple[int, int], tracks: list[int]) -> str | None:
    """Write a frame and the start of some tracks into memory, and read them back. Returns what went wrong."""
    width, height = chosen.source.orientation.turn_size(size)
    try:
        with VideoFile(io.BytesIO(), chosen, size, Timeline.sample(chosen.source), tracks, _TRIAL_PACKETS) as file:
            planes = chosen.signal(size).to_planes(torch.zeros(3, height, width), None)
            for packet in [*file.encoder.encode(planes), *file.encoder.encode(None)]:
                file.add(packet)
            file.finish()
    except av.FFmpegError as error:
        return str(error.strerror)
    except ValueError as error:
        return str(error)
    return None
