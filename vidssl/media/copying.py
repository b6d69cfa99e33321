"""Copying a video's other tracks, chapters and tags into the output, untouched except for the trim."""

import re
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from typing import Any

import av
from av.container import InputContainer, OutputContainer
from av.stream import Disposition, Stream

from vidssl.media.containers import Container
from vidssl.media.demuxing import tag
from vidssl.media.timeline import Timeline
from vidssl.media.tracks import codec_name

# These describe the old file's bytes; muxers write their own.
_STALE_TAGS = ("encoder", "major_brand", "minor_version", "compatible_brands", "duration", "timecode", "vendor_id")
_STALE_PREFIXES = ("alpha_mode", "bps", "number_of_", "_statistics_")
# Sound codecs need a little of what comes before to decode their first samples.
_PRE_ROLL = Fraction(1, 10)


def lasting_tags(metadata: dict[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in metadata.items()
        if name.lower() not in _STALE_TAGS and not name.lower().startswith(_STALE_PREFIXES)
    }


class TrackCopier:
    """Adds tracks to an output, then feeds their packets in step with the video."""

    def __init__(self, source: InputContainer, output: OutputContainer, kind: Container, timeline: Timeline) -> None:
        self._source, self._output, self._kind, self._timeline = source, output, kind, timeline
        self._copies: dict[int, Stream] = {}
        self._packets: Iterator[av.Packet[Any]] = iter(())
        self._next: av.Packet[Any] | None = None
        self._last_dts: dict[int, int] = {}
        self._copied: set[int] = set()
        output.metadata.update(lasting_tags(source.metadata))
        output.set_chapters(self._chapters())

    def add(self, index: int) -> None:
        stream = self._source.streams[index]
        if stream.disposition & Disposition.attached_pic and self._kind.muxer == "matroska":
            self._attach_cover(stream)
            return
        copy = self._output.add_stream_from_template(stream, opaque=True)
        copy.metadata.update(lasting_tags(stream.metadata))
        copy.disposition = stream.disposition
        if stream.type != "attachment":
            self._copies[index] = copy

    def start(self, limit: int | None = None) -> None:
        """Begin reading, at most `limit` packets of the source."""
        if self._copies:
            packets = islice(self._source.demux(), limit)
            # Not `dts is None`: real Matroska packets can lack one.
            self._packets = (packet for packet in packets if packet.size and packet.stream_index in self._copies)
            self._next = next(self._packets, None)

    def copy_until(self, second: Fraction | None) -> None:
        """Up to a time in the output, or to the end."""
        while (packet := self._next) is not None:
            time = (packet.dts or packet.pts or 0) * packet.time_base - (self._timeline.start or 0)
            if second is not None and time > second:
                return
            stream = self._source.streams[packet.stream_index]
            if (kept := self._trimmed(packet, stream)) is not None:
                if stream.type == "audio":
                    self._keep_rising(kept, stream.index)
                kept.stream = self._copies[stream.index]
                self._output.mux(kept)
                self._copied.add(stream.index)
            self._next = next(self._packets, None)

    def codecs_copied(self) -> Counter[str]:
        """Of the tracks that have had a packet. MP4 leaves out the others."""
        return Counter(codec_name(self._source.streams[index]) for index in self._copied)

    def _attach_cover(self, stream: Stream) -> None:
        """Matroska holds cover art as an attachment; copied as a track, it would become a second video."""
        image = next(self._source.demux(stream))
        kind = "png" if stream.name == "png" else "jpeg"
        self._output.add_attachment(tag(stream.metadata, "filename") or f"cover.{kind}", f"image/{kind}", bytes(image))

    def _keep_rising(self, packet: "av.Packet[Any]", index: int) -> None:
        """Muxers refuse the repeated times that rounding leaves in some sources."""
        if packet.dts is None:
            return
        if index in self._last_dts and packet.dts <= self._last_dts[index]:
            packet.pts = packet.dts = self._last_dts[index] + 1
        self._last_dts[index] = packet.dts

    def _trimmed(self, packet: "av.Packet[Any]", stream: Stream) -> "av.Packet[Any] | None":
        start, end = self._timeline.start, self._timeline.end
        pts = packet.dts if packet.pts is None else packet.pts
        if pts is None or stream.disposition & Disposition.attached_pic:
            return packet
        if start is None or end is None:
            primes = pts < 0 and (self._kind.has_edit_lists or -pts * packet.time_base <= _PRE_ROLL)
            return None if packet.is_discard and not primes else packet
        first, stop = round(start / packet.time_base), round(end / packet.time_base)
        begins, ends = max(pts, first), min(pts + (packet.duration or 1), stop)
        if stream.type == "subtitle" or codec_name(stream).startswith("pcm_"):
            if begins >= ends:
                return None
            if isinstance(stream, av.AudioStream):
                packet = _cut_samples(packet, stream.codec_context, pts, begins, ends)
            packet.pts = packet.dts = begins - first
            packet.duration = ends - begins
            return packet
        pre_roll = _PRE_ROLL / packet.time_base if self._kind.has_edit_lists else 0
        if not first - pre_roll <= pts < stop:
            return None
        packet.pts = pts - first
        packet.dts = None if packet.dts is None else packet.dts - first
        return packet

    def _chapters(self) -> list[Any]:
        start, end = self._timeline.start, self._timeline.end
        if start is None or end is None:
            return self._source.chapters()
        kept = []
        for chapter in self._source.chapters():
            first, stop = (round(second / (chapter["time_base"] or 1)) for second in (start, end))
            begins, ends = max(chapter["start"], first), min(chapter["end"], stop)
            if begins < ends:
                kept.append({**chapter, "start": begins - first, "end": ends - first})
        return kept


def _cut_samples(
    packet: "av.Packet[Any]", sound: av.AudioCodecContext, pts: int, begins: int, ends: int
) -> "av.Packet[Any]":
    """Uncompressed sound is cut to the sample."""
    bits = re.fullmatch(r"pcm_[suf](\d+)([lb]e)?", sound.name)
    if bits is None or (begins, ends) == (pts, pts + (packet.duration or 1)):
        return packet
    sample_bytes = int(bits[1]) // 8 * sound.channels
    first, stop = (round((time - pts) * packet.time_base * sound.sample_rate) for time in (begins, ends))
    cut = av.Packet(bytes(packet)[first * sample_bytes : stop * sample_bytes])
    cut.stream, cut.time_base, cut.is_keyframe = packet.stream, packet.time_base, True
    return cut
