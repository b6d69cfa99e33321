"""The one pass over a whole video, which finds its frames, their times, and any damage."""

import heapq
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any

import av
import av.logging
import numpy as np
from av.container import InputContainer

from vidssl.errors import VidsslError
from vidssl.media.demuxing import decoder_for, open_container
from vidssl.media.ffmpeg_log import captured_log
from vidssl.media.filters import FilterChain
from vidssl.media.probing import VideoFacts

# Containers that show a missing end only by their stated duration, and the seconds by which that may be out.
_DURATION_SLACK = {"mxf": 0.1, "flv": 1.0, "asf": 1.0}


@dataclass
class FrameIndex:
    """Lists with an entry for each frame, in display order. Times are in the stream's time base."""

    times: list[int] = field(default_factory=list)
    """Strictly rising, with one more entry for the end of the last frame."""
    fingerprints: list[int] = field(default_factory=list)
    keyframes: list[int] = field(default_factory=lambda: [0])
    """The frames that a seek may land on."""
    stand_ins: dict[int, int] = field(default_factory=dict)
    """For each frame that cannot be decoded, the frame that holds its slot."""
    damage: str | None = None

    def __len__(self) -> int:
        return len(self.fingerprints)


def top_down(frame: av.VideoFrame) -> av.VideoFrame:
    """Uncompressed AVI stores its rows from the bottom up, and PyAV's buffer then runs off the end of the plane."""
    return FilterChain(frame, "copy").push(frame)[0] if frame.planes[0].line_size < 0 else frame


def fingerprint(frame: av.VideoFrame) -> int:
    """A checksum of some rows: enough to tell that a seek delivered the frame that the scan saw."""
    plane = top_down(frame).planes[0]
    rows = np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)
    return zlib.crc32(rows[::7, : plane.width].tobytes())


def start_decoder(
    container: InputContainer, facts: VideoFacts, known_sound: bool = False
) -> tuple[av.VideoStream, av.VideoCodecContext]:
    stream = container.streams[facts.stream_index]
    assert isinstance(stream, av.VideoStream)
    context = decoder_for(stream)
    # Frame threads report errors late and lose the frames beside them, and read far ahead of a single frame.
    context.thread_type = "AUTO" if known_sound and not context.codec.intra_only else "SLICE"
    if context.codec.intra_only:
        context.options["err_detect"] = "explode"  # Motion JPEG otherwise conceals damage without a sign.
    return stream, context


class Scanner:
    """Iterate to get each frame. `index` is complete afterwards."""

    def __init__(self, path: Path, facts: VideoFacts, known: FrameIndex | None = None) -> None:
        """With what an earlier scan knew `so_far`, only the frames after those are given."""
        self.index = FrameIndex([], known.fingerprints, known.keyframes) if known else FrameIndex()
        self._path, self._facts = path, facts
        self._stamps: list[int | None] = list(known.times) if known else []
        self._catching_up = known
        self._awaited: list[int] = []
        self._previous: av.VideoFrame | None = None
        self._packets = 0
        self._latest = 0.0
        self._ended_early = False

    def so_far(self, frames: int) -> FrameIndex | None:
        """The first frames, with no end time. None unless their timestamps are a sure way to find them again."""
        stamps = [stamp for stamp in self._stamps[:frames] if stamp is not None]
        if self.index.damage or len(stamps) != frames or any(later <= earlier for earlier, later in pairwise(stamps)):
            return None
        return FrameIndex(
            stamps, self.index.fingerprints[:frames], [key for key in self.index.keyframes if key < frames]
        )

    def __iter__(self) -> Iterator[av.VideoFrame]:
        known = self._catching_up
        yield from self._pass(known.times[known.keyframes[-1]] if known else None)
        if self._catching_up:
            # That was no true keyframe, so the way to the last known frame is from the start.
            self._awaited, self._packets = [], 0
            yield from self._pass(None)
        if self._catching_up:
            raise VidsslError(f"{self._path} is not what it was when its scan began. Delete the job folder.")
        self._settle_times()

    def _pass(self, skip_to: int | None) -> Iterator[av.VideoFrame]:
        """Packets are read but not decoded before the one with that time, except the first, for its version note."""
        with open_container(self._path) as container:
            stream, decoder = start_decoder(container, self._facts)
            try:
                for packet in self._demux(container):
                    if packet.pts is not None:
                        self._latest = max(
                            self._latest, float((packet.pts + (packet.duration or 0)) * packet.time_base)
                        )
                    if packet.stream is not stream:
                        continue
                    if skip_to is not None and packet.pts == skip_to:
                        skip_to = None
                        decoder.flush_buffers()
                    if skip_to is not None and self._packets:
                        self._packets += bool(packet.size)
                    else:
                        yield from self._decode(decoder, packet)
            except av.FFmpegError:
                self._note_damage()
            if self._is_cut_short(container, stream):
                self._note_damage("cut short")

    def _demux(self, container: InputContainer) -> "Iterator[av.Packet[Any]]":
        packets = container.demux()
        while True:
            with captured_log(av.logging.ERROR) as errors:
                packet = next(packets, None)
            if packet is None:
                return
            # Matroska's demuxer stops or skips to the next readable cluster, and says so only in the log.
            if any("matroska" in component for _, component, _ in errors):
                if packet.size:
                    self._note_damage(time=packet.pts)
                else:
                    self._ended_early = True
            yield packet

    def _decode(self, decoder: av.VideoCodecContext, packet: "av.Packet[Any]") -> Iterator[av.VideoFrame]:
        self._packets += bool(packet.size)
        # AVI's stamps are in coded order, and tell nothing of a reordered frame.
        placed = self._facts.container != "avi" or not decoder.has_b_frames
        if packet.pts is not None and placed and not packet.is_discard:
            heapq.heappush(self._awaited, packet.pts)
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            frames = []
            if self._previous is not None or packet.is_keyframe:
                self._note_damage(time=packet.pts)
        if packet.is_corrupt:
            self._note_damage(time=packet.pts)
        for frame in frames:
            yield from self._hold_slots_before(frame.pts)
            if known := self._catching_up:
                if (frame.pts, fingerprint(frame)) == (known.times[-1], known.fingerprints[-1]):
                    self._catching_up, self._previous = None, frame
                continue
            if frame.is_corrupt:
                self._note_damage()
            if frame.key_frame and self._stamps:
                self.index.keyframes.append(len(self.index))
            self._add(frame.pts, fingerprint(frame))
            self._previous = frame
            yield frame

    def _hold_slots_before(self, time: int | None) -> Iterator[av.VideoFrame]:
        """Repeat the last good frame for each one lost, so that later frames keep their numbers."""
        while self._awaited and time is not None and self._awaited[0] <= time:
            lost = heapq.heappop(self._awaited)
            # Sound streams have packets without frames too, such as second fields.
            if self.index.damage and self._previous is not None and (self._stamps[-1] or 0) < lost < time:
                last = len(self.index) - 1
                self.index.stand_ins[last + 1] = self.index.stand_ins.get(last, last)
                self._add(lost, 0)
                yield self._previous

    def _add(self, stamp: int | None, checksum: int) -> None:
        self._stamps.append(stamp)
        self.index.fingerprints.append(checksum)

    def _note_damage(self, kind: str = "damaged", time: int | None = None) -> None:
        if (known := self._catching_up) and (time is None or time <= known.times[-1]):
            return  # What leads up to a keyframe cannot be decoded from it.
        still_in_decoder = 0 if time is None else sum(awaited < time for awaited in self._awaited)
        self.index.damage = self.index.damage or f"{kind} at frame {len(self.index) + still_in_decoder}"

    def _is_cut_short(self, container: InputContainer, stream: av.VideoStream) -> bool:
        kind = container.format.name.split(",")[0]
        if kind == "mov":
            return self._packets < sum(entry.size > 0 for entry in stream.index_entries)
        if kind == "avi":
            return self._latest < (stream.frames - 2) * self._facts.time_base
        if kind in _DURATION_SLACK and container.duration:
            return self._latest < container.duration / av.time_base - _DURATION_SLACK[kind]
        return self._ended_early

    def _settle_times(self) -> None:
        step = 1 / (self._facts.rate * self._facts.time_base)
        stamps = [stamp for stamp in self._stamps if stamp is not None]
        if len(stamps) < len(self._stamps):
            times = [round(step * number) + min(stamps, default=0) for number in range(len(self._stamps))]
        else:
            times = self._in_order(stamps)
        last_duration = self._previous.duration if self._previous is not None else 0
        self.index.times = [*times, times[-1] + (last_duration or max(1, round(step)))]
        if times != self._stamps:
            self.index.keyframes = [0]

    def _in_order(self, stamps: list[int]) -> list[int]:
        """AVI stamps frames in coded order, and some muxers give two frames one time."""
        reordering = max(Fraction(1, 2), 8 / self._facts.rate) / self._facts.time_base
        for number, (earlier, later) in enumerate(pairwise(stamps), 1):
            if earlier - later > reordering:
                raise VidsslError(
                    f"The clock of {self._path} jumps back at frame {number}, as when recordings are joined. "
                    "Remux it first: ffmpeg -i INPUT -map 0 -c copy OUTPUT.mkv"
                )
        times = sorted(stamps)
        for number in range(1, len(times)):
            times[number] = max(times[number], times[number - 1] + 1)
        return times
