"""Exact random access to the frames of a scanned video."""

import threading
import weakref
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av

from vidssl.errors import VidsslError
from vidssl.media.cache import FrameCache
from vidssl.media.demuxing import open_container
from vidssl.media.probing import VideoFacts
from vidssl.media.scanning import FrameIndex, fingerprint, start_decoder, top_down

_IDLE_DECODERS = 3
# Decoding this many frames too many is cheaper than a seek.
_SHORT_GAP = 2


class _Decoder:
    def __init__(self, path: Path, facts: VideoFacts, index: FrameIndex) -> None:
        self._container = open_container(path)
        # An open container and its streams form a cycle, in which the decoder's frames would wait for the collector.
        weakref.finalize(self, self._container.close).atexit = False
        self._stream, self._context = start_decoder(self._container, facts, known_sound=not index.damage)
        self._index = index
        self._frames = _decode(self._container, self._stream, self._context)
        self.position = 0
        """The frame that comes next."""
        self.has_sought = False

    def seek(self, keyframe: int) -> None:
        if self.position == 0:
            # H.264 decoders work round old encoders' bugs only once they have seen the first frame's version note.
            next(self._frames, None)
        self.position, self.has_sought = keyframe, True
        self._frames = iter(())
        with suppress(av.FFmpegError):
            self._container.seek(self._index.times[keyframe], stream=self._stream)
            self._context.flush_buffers()
            self._frames = _decode(self._container, self._stream, self._context)

    def decode_through(self, last: int) -> Iterator[tuple[int, av.VideoFrame]]:
        """Numbered frames up to `last`, leaving out any that differ from what the scan saw."""
        index = self._index
        for frame in self._frames:
            number = bisect_left(index.times, frame.pts or 0) if self.has_sought else self.position
            while number in index.stand_ins:
                number += 1
            self.position = number + 1
            # A pass from the start is taken on trust: a decoder need not conceal damage the same way twice.
            if number < len(index) and (not self.has_sought or fingerprint(frame) == index.fingerprints[number]):
                yield number, frame
            if number >= last:
                return


def _decode(
    container: av.container.InputContainer, stream: av.VideoStream, context: av.VideoCodecContext
) -> Iterator[av.VideoFrame]:
    for packet in container.demux(stream):
        with suppress(av.FFmpegError):  # The scan has reported it.
            yield from context.decode(packet)


class FrameSeeker:
    """Frames by number, from any thread. Idle decoders are kept, so reading on costs no seek."""

    def __init__(self, path: Path, facts: VideoFacts, index: FrameIndex, cache: FrameCache[av.VideoFrame]) -> None:
        self._path, self._facts, self._index, self._cache = path, facts, index, cache
        self._idle: list[_Decoder] = []
        self._lock = threading.Lock()

    def frame(self, number: int) -> av.VideoFrame:
        number = self._index.stand_ins.get(number, number)
        if (frame := self._cache.get(number)) is not None:
            return frame
        # One at a time: a thread that found the decoder in use would start another, from far back.
        with self._lock:
            return self._cache.get(number) or self._decoded(number)

    def _decoded(self, number: int) -> av.VideoFrame:
        for decoder in self._attempts(number):
            for delivered, frame in decoder.decode_through(number):
                if not self._cache.would_outlast(number - delivered, frame_bytes(frame)):
                    continue
                frame = keepable(frame, self._facts)
                self._cache.put(delivered, frame, frame_bytes(frame))
                if delivered == number:
                    self._idle = [*self._idle, decoder][-_IDLE_DECODERS:]
                    return frame
        raise VidsslError(f"Frame {number} of {self._path} has changed since it was scanned. Run again.")

    def _attempts(self, number: int) -> Iterator[_Decoder]:
        """Decoders placed ever further before a frame, since a seek may overshoot or land on a false keyframe."""
        keyframes = self._index.keyframes
        nearest = bisect_right(keyframes, number) - 1
        on_the_way = [idle for idle in self._idle if keyframes[nearest] - _SHORT_GAP <= idle.position <= number]
        decoder = max(on_the_way, key=lambda idle: idle.position, default=None)
        if decoder is None and nearest and len(self._idle) == _IDLE_DECODERS:
            decoder = self._idle[0]
        if decoder is not None:
            self._idle.remove(decoder)
        if decoder is not None and on_the_way:
            yield decoder
        further = 1
        while nearest > 0:
            decoder = decoder or _Decoder(self._path, self._facts, self._index)
            decoder.seek(keyframes[nearest])
            yield decoder
            nearest, further = nearest - further, further * 2
        yield _Decoder(self._path, self._facts, self._index)


def frame_bytes(frame: av.VideoFrame) -> int:
    return sum(abs(plane.line_size) * plane.height for plane in frame.planes)


def keepable(frame: av.VideoFrame, facts: VideoFacts) -> av.VideoFrame:
    """Conformed, and out of the decoder's pool, which never gives back the most buffers that it once lent."""
    if (conformed := conform(frame, facts)) is not frame:
        return conformed
    copy = facts.signal.layout.frame(facts.signal.layout.planes(frame))
    copy.pts, copy.time_base = frame.pts, facts.time_base
    copy.colorspace, copy.color_range = frame.colorspace, frame.color_range
    return copy


def conform(frame: av.VideoFrame, facts: VideoFacts) -> av.VideoFrame:
    """In the video's planar layout, and at the size of its first frame."""
    name = facts.signal.layout.name
    if frame.format.name.replace("yuvj", "yuv") == name and (frame.width, frame.height) == facts.size:
        return top_down(frame)
    return frame.reformat(*facts.size, name, interpolation="BICUBIC", threads=1)
