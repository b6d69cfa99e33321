"""The video track of an output: its encoder and everything that it is tagged with."""

import os
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, cast

import av
import torch
from av.codec.context import Flags
from av.container import InputContainer, OutputContainer

from vidssl import color
from vidssl.media.containers import Container
from vidssl.media.copying import lasting_tags
from vidssl.media.demuxing import main_video
from vidssl.media.encoder_options import MASTERING_DATA, encoder_options, hardware_options
from vidssl.media.filters import FilterChain
from vidssl.media.pixel_layout import Planes
from vidssl.media.source import UNTAGGED, Source
from vidssl.media.timeline import Timeline
from vidssl.media.video import VideoSource
from vidssl.media.video_codecs import Codec, output_layout, source_layout
from vidssl.media.video_signal import MATRIX_CODES, RGB_MATRIX, Signal

_BT709 = 1
# AVFieldOrder, by the first line of the earlier field. Interleaved fields are "tb" and "bt" to FFmpeg's muxers.
_FIELD_ORDERS = {None: 1, 0: 4, 1: 5}


@dataclass(frozen=True)
class VideoFormat:
    """Everything chosen about a video output, except its size."""

    source: Source
    container: Container
    codec: Codec
    quality: str
    colour: bool

    def signal(self, size: tuple[int, int]) -> Signal:
        """For an upright size. A YCbCr source keeps its matrix and range, and so its code values."""
        source, interlaced = self.source, self.source.first_field is not None
        wanted = source_layout(source, self.colour)
        if source.storage.grey and source.luma_weights and wanted.family == "yuv" and self.codec.name != "ffv1":
            wanted = replace(wanted, halvings=(1, 1))
        layout = output_layout(self.codec, wanted, source.orientation.turn_size(size), interlaced, self.quality)
        if layout.family == "gbr":
            return Signal(layout, RGB_MATRIX, True, interlaced=interlaced)
        if not isinstance(source, VideoSource) or source.luma_weights is None:
            matrix = MATRIX_CODES["bt2020" if source.storage.primaries == 9 else "bt709"]
            return Signal(layout, matrix, layout.family == "gray", interlaced=interlaced)
        signal = replace(source.facts.signal, layout=layout, interlaced=interlaced)
        own_halvings = source.facts.signal.layout.halvings
        if self.codec.name != "ffv1" and not layout.halvings == own_halvings == (1, 1):
            signal = replace(signal, siting="left")  # Lossy codecs can state another siting only for 4:2:0.
        # These two have no flag for full range.
        return replace(signal, full_range=False) if self.codec.name in ("prores", "dnxhr") else signal

    @property
    def luma_weights(self) -> color.LumaWeights | None:
        return self.signal(self.source.size).luma_weights

    @property
    def space(self) -> str:
        storage = self.source.storage
        return storage.space if self.signal(self.source.size).layout.floating else storage.integer_space

    @property
    def side_data(self) -> dict[str, bytes]:
        return self.source.facts.side_data if isinstance(self.source, VideoSource) else {}

    @property
    def mastering_data_in_container(self) -> bool:
        """Whether there is HDR10 mastering data that the codec's own stream has no place for."""
        return self.codec.bare and any(kind in self.side_data for kind in MASTERING_DATA)

    @property
    def keeps_codec(self) -> bool:
        return isinstance(self.source, VideoSource) and self.source.facts.codec == self.codec.encoder


class VideoEncoder:
    def __init__(
        self,
        chosen: VideoFormat,
        size: tuple[int, int],
        timeline: Timeline,
        output: OutputContainer,
        original: InputContainer | None,
        first: int = 0,
    ) -> None:
        """`first` is the frame of the timeline at which encoding begins."""
        source = chosen.source
        self._chosen, self._timeline, self._signal = chosen, timeline, chosen.signal(size)
        self._durations: dict[int | None, int] = {}
        self._marker: FilterChain | None = None
        self._count = first
        aspect = source.pixel_aspect_at(size)
        self._aspect = 1 / aspect if source.orientation.transposed else aspect
        self.stream = self._add_stream(output, original)
        self._configure(self.stream.codec_context, source.orientation.turn_size(size))
        if isinstance(source, VideoSource) and (matrix := source.facts.display_matrix):
            scale = Fraction(size[0], source.size[0])
            shift = [max(-(2**31), min(round(offset * scale), 2**31 - 1)) for offset in matrix[6:8]]
            self.stream.set_display_matrix([*matrix[:6], *shift, matrix[8]])
        if timeline.timecode:
            self.stream.metadata["timecode"] = timeline.timecode

    def encode(self, planes: Planes | None) -> "list[av.Packet[Any]]":
        """The packets that are ready after one more frame. None drains the encoder."""
        packets = self.stream.encode(None if planes is None else self._frame(planes))
        for packet in packets:
            packet.duration = self._durations.pop(packet.pts)
        return packets

    def _add_stream(self, output: OutputContainer, original: InputContainer | None) -> av.VideoStream:
        chosen, track = self._chosen, None if original is None else main_video(original)
        if track is not None and chosen.mastering_data_in_container and chosen.keeps_codec:
            # A template is PyAV's only way to hand mastering data to the container.
            stream = output.add_stream_from_template(track, opaque=False)
            stream.codec_context.flags = 0
        else:
            stream = cast(av.VideoStream, output.add_stream(chosen.codec.encoder))
        if track is not None:
            stream.metadata.update(lasting_tags(track.metadata))
            stream.disposition = track.disposition
        stream.time_base = self._timeline.time_base
        return stream

    def _configure(self, context: av.VideoCodecContext, size: tuple[int, int]) -> None:
        chosen, layout, source = self._chosen, self._signal.layout, self._chosen.source
        context.width, context.height = size
        # FFV1 takes 8-bit RGB only in packed form.
        context.pix_fmt = {"gbrp": "bgr0", "gbrap": "bgra"}.get(layout.name, layout.name)
        context.time_base, context.framerate = self._timeline.time_base, source.output_rate
        context.sample_aspect_ratio = self._aspect
        context.field_order = _FIELD_ORDERS[source.first_field]
        if source.first_field is not None:
            context.flags |= Flags.interlaced_dct | Flags.interlaced_me
        if chosen.codec.name == "hevc" and chosen.container.has_edit_lists:
            context.codec_tag = "hvc1"  # Apple's players refuse the default.
        # x264 keeps up with the render on half the cores, and each of its threads holds several frames.
        threads = max(torch.get_num_threads() // 2, 1) if chosen.codec.name == "h264" else 0
        context.thread_type, context.thread_count = "AUTO", threads
        self._tag(context)
        if chosen.codec.on_hardware:
            context.options.update(hardware_options(chosen.codec.name, chosen.quality))
        else:
            context.options.update(encoder_options(chosen.codec.name, chosen.quality, layout, chosen.side_data))
        if layout.family == "yuv" and any(layout.halvings):
            context.options["chroma_sample_location"] = self._signal.siting
        if not self._can_reorder():
            context.max_b_frames = 0
        os.environ.setdefault("SVT_LOG", "0")  # SVT-AV1 has no other switch for its banner.
        context.open()
        if context.options:
            raise RuntimeError(f"{context.name} ignored the options {context.options}")

    def _can_reorder(self) -> bool:
        times = self._timeline.times
        # x265 invents decoding times for clips shorter than its reordering.
        if self._chosen.codec.name == "hevc" and len(times) <= 3:
            return False
        # FFmpeg reads reordered H.264 back from MXF with its times in decoding order.
        if self._chosen.container.muxer == "mxf":
            return False
        # Reordered frames are decoded early, and MPEG-TS has no times before 0: it would shift every track.
        return self._chosen.container.muxer != "mpegts" or times[0] >= times[min(2, len(times) - 1)] - times[0]

    def _tag(self, target: av.VideoCodecContext | av.VideoFrame) -> None:
        source = self._chosen.source
        # Untagged stills are sRGB, whose code values video shows as BT.709. Untagged video stays so.
        untagged = UNTAGGED if isinstance(source, VideoSource) or self._chosen.space != "display" else _BT709
        primaries, transfer = source.storage.primaries, source.storage.transfer
        target.colorspace, target.color_range = self._signal.matrix, self._signal.range_code
        target.color_primaries = untagged if primaries == UNTAGGED else primaries
        target.color_trc = untagged if transfer == UNTAGGED or self._chosen.space != source.storage.space else transfer

    def _frame(self, planes: Planes) -> av.VideoFrame:
        frame = self._signal.layout.frame(planes)
        self._tag(frame)
        frame.time_base = self._timeline.time_base
        # ProRes and FFV1 take field order and pixel aspect from each frame, where only filters can set them.
        if self._marker is None:
            field = {None: "prog", 0: "tff", 1: "bff"}[self._chosen.source.first_field]
            self._marker = FilterChain(frame, f"setfield={field}", f"setsar=sar={self._aspect}:max=65535")
        (frame,) = self._marker.push(frame)
        start, end = self._timeline.times[self._count : self._count + 2]
        frame.pts, frame.duration, frame.time_base = start, end - start, self._timeline.time_base
        self._durations[start] = end - start
        self._count += 1
        return frame
