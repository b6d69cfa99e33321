"""What a video's header and first frame say about it."""

import re
import struct
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import av.logging
from av.container import InputContainer
from av.video.reformatter import ChromaLocation

from vidssl.errors import VidsslError
from vidssl.media.demuxing import decoder_for, main_video, open_container, tag
from vidssl.media.ffmpeg_log import captured_log
from vidssl.media.filters import FilterChain
from vidssl.media.guards import require_sane_size
from vidssl.media.options import ReadOptions
from vidssl.media.pixel_layout import PixelLayout
from vidssl.media.source import UNTAGGED, Storage
from vidssl.media.video_signal import MATRICES, MATRIX_CODES, RGB_MATRIX, Signal

_LINEAR_TRANSFER, _BT2020_PRIMARIES, _RESERVED = 8, 9, (0, 3)
# AVFieldOrder to the first line of the earlier field, as FFmpeg's encoders and muxers use it.
_FIRST_FIELDS = {2: 0, 4: 0, 3: 1, 5: 1}
# x264 and x265 record their settings in the first frame.
_LOSSLESS_SETTINGS = re.compile(rb"rc=cqp mbtree=0 qp=0\b| lossless ")


@dataclass(frozen=True)
class VideoFacts:
    stream_index: int
    container: str
    codec: str
    profile: str | None
    lossless: bool
    pixel_format: str
    size: tuple[int, int]
    """As stored, like `pixel_aspect`."""
    pixel_aspect: Fraction
    signal: Signal
    storage: Storage
    first_field: int | None
    rate: Fraction
    time_base: Fraction
    estimated_frames: int
    timecode: str | None
    side_data: dict[str, bytes]
    """The first frame's, by FFmpeg's name for each kind."""

    @property
    def display_matrix(self) -> tuple[int, ...] | None:
        packed = self.side_data.get("DISPLAYMATRIX")
        return struct.unpack("9i", packed) if packed else None


def probe(path: Path, options: ReadOptions) -> VideoFacts:
    with open_container(path) as container:
        stream = main_video(container)
        if stream is None or stream.codec_context is None:
            raise VidsslError(f"{path} has no video track that can be decoded. Give a video or an image sequence.")
        context = stream.codec_context
        require_sane_size(path, context.width, context.height)
        frame = _first_frame(path, container, stream)
        require_sane_size(path, frame.width, frame.height)
        siting = ChromaLocation(frame.chroma_location or ChromaLocation.LEFT).name.lower()
        first_field = _first_field(frame) if frame.interlaced_frame else None
        # MPEG streams flag each frame, and their containers often call progressive film interlaced.
        if first_field is None and context.name not in ("h264", "mpeg2video"):
            first_field = _FIRST_FIELDS.get(context.field_order)
        layout = PixelLayout.holding(frame.format)
        matrix, full_range = _matrix(path, frame, layout, options), _is_full_range(frame, layout, options)
        side_data = {kind.name: bytes(memoryview(frame.side_data[kind])) for kind in frame.side_data}
        rate = _exact(stream.guessed_rate or stream.average_rate) or Fraction(25)
        return VideoFacts(
            stream_index=stream.index,
            container=container.format.name,
            codec=context.codec.canonical_name,
            profile=context.profile,
            lossless=(context.codec.lossless and not context.codec.lossy)
            or bool(_LOSSLESS_SETTINGS.search(side_data.get("SEI_UNREGISTERED", b""))),
            pixel_format=frame.format.name,
            size=(frame.width, frame.height),
            pixel_aspect=_exact(stream.sample_aspect_ratio) or Fraction(1),
            signal=Signal(layout, matrix, full_range, siting, first_field is not None),
            storage=_storage(frame, layout, options),
            first_field=first_field,
            rate=rate,
            time_base=_exact(stream.time_base) or 1 / rate,
            estimated_frames=stream.frames or max(1, round(rate * (container.duration or 0) / av.time_base)),
            timecode=_timecode(container),
            side_data=side_data,
        )


def _first_frame(path: Path, container: InputContainer, stream: av.VideoStream) -> av.VideoFrame:
    decoder = decoder_for(stream)
    for packet in container.demux(stream):
        try:
            if frames := decoder.decode(packet):
                return frames[0]
        except av.FFmpegError:
            continue  # A broadcast capture may start in the middle of a group of pictures.
    raise VidsslError(f"{path} is damaged or too large: not even frame 0 can be decoded. Export it again.")


def _exact(ratio: av.AVRational) -> Fraction:
    """0 where it is not stated."""
    return Fraction(ratio.num, ratio.den) if ratio else Fraction(0)


def _first_field(frame: av.VideoFrame) -> int:
    """Of an interlaced frame. PyAV does not expose it, but the showinfo filter reports it."""
    with captured_log(av.logging.INFO) as logs:
        FilterChain(frame, "showinfo=checksum=0").push(frame)
    return int(any(" i:B" in message for _, _, message in logs))


def _matrix(path: Path, frame: av.VideoFrame, layout: PixelLayout, options: ReadOptions) -> int:
    if layout.family == "gbr":
        return RGB_MATRIX
    if options.matrix:
        return MATRIX_CODES[options.matrix]
    if frame.colorspace in MATRICES:
        return frame.colorspace
    if frame.colorspace not in (UNTAGGED, *_RESERVED):
        raise VidsslError(
            f"{path} uses colour matrix {frame.colorspace} (H.273), which vidssl cannot convert. "
            "Export it as ordinary YCbCr, or name the matrix with --matrix if the tag is wrong."
        )
    if frame.color_primaries == _BT2020_PRIMARIES:
        return MATRIX_CODES["bt2020"]
    return MATRIX_CODES["bt709" if frame.width >= 1280 or frame.height > 576 else "bt601"]


def _is_full_range(frame: av.VideoFrame, layout: PixelLayout, options: ReadOptions) -> bool:
    if layout.floating:
        return True
    if options.range:
        return options.range == "full"
    if layout.family == "gbr":
        return True
    return frame.color_range == 2 if frame.color_range else layout.family == "gray"


def _storage(frame: av.VideoFrame, layout: PixelLayout, options: ReadOptions) -> Storage:
    primaries, transfer = (UNTAGGED if code in _RESERVED else code for code in (frame.color_primaries, frame.color_trc))
    space = options.input_space or ("linear" if transfer == _LINEAR_TRANSFER else "display")
    return Storage(layout.depth, layout.floating, layout.family == "gray", layout.alpha, space, primaries, transfer)


def _timecode(container: InputContainer) -> str | None:
    places = [*(stream.metadata for stream in container.streams), container.metadata]
    timecode = next(filter(None, (tag(metadata, "timecode") for metadata in places)), None)
    # At ten frames a second or fewer, FFmpeg gives the frames one digit.
    return timecode and re.sub(r":(\d)$", r":0\1", timecode)
