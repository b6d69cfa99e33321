"""Opening a video file, and nothing that it might point to."""

from pathlib import Path
from typing import cast

import av
from av.container import InputContainer
from av.stream import Disposition

from vidssl.errors import VidsslError
from vidssl.media.guards import MAX_PIXELS, require_file

# Demuxers that read one self-contained file. Playlists (hls, dash, concat, imf) are left out.
_DEMUXERS = (
    "mov,matroska,mxf,mpegts,mpeg,avi,asf,flv,ogg,dv,nut,ivf,yuv4mpegpipe,gif,apng,rm,wtv,gxf,lxf,"
    "h264,hevc,vvc,obu,av1,m4v,mpegvideo,vc1,dnxhd,dirac,mjpeg,h263,bink,smk,cine,ser,nsv,swf"
)
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}


def local_url(path: Path) -> str:
    """A name that FFmpeg cannot take for another protocol, whatever colons it holds."""
    return f"file:{path.absolute()}"


def open_container(path: Path) -> InputContainer:
    require_file(path)
    try:
        return av.open(
            local_url(path),
            container_options={"protocol_whitelist": "file", "format_whitelist": _DEMUXERS},
            options={"max_pixels": str(MAX_PIXELS)},
        )
    except av.FFmpegError as error:
        raise VidsslError(
            f"{path} cannot be read as a video ({error.strerror}). Give a complete video file, not a playlist."
        ) from error


def main_video(container: InputContainer) -> av.VideoStream | None:
    """The first video track that is not cover art."""
    return next((s for s in container.streams.video if not s.disposition & Disposition.attached_pic), None)


def decoder_for(stream: av.VideoStream) -> av.VideoCodecContext:
    """The stream's own, except for WebM with alpha, which only libvpx decodes."""
    own = stream.codec_context
    if own.name not in _ALPHA_DECODERS or tag(stream.metadata, "alpha_mode") != "1":
        return own
    decoder = cast(av.VideoCodecContext, av.CodecContext.create(_ALPHA_DECODERS[own.name], "r"))
    decoder.colorspace, decoder.color_range = own.colorspace, own.color_range
    decoder.color_primaries, decoder.color_trc = own.color_primaries, own.color_trc
    return decoder


def tag(metadata: dict[str, str], name: str) -> str | None:
    """Matroska returns its tags in upper case."""
    return metadata.get(name) or metadata.get(name.upper())
