"""A video's other tracks: which there are, and how they are named to the user."""

from av.container import InputContainer
from av.stream import Stream

from vidssl.media.demuxing import tag


def codec_name(stream: Stream) -> str:
    return stream.codec_context.codec.canonical_name if stream.codec_context else ""


def describe_track(stream: Stream) -> str:
    codec = codec_name(stream)
    label = tag(stream.metadata, "filename") or tag(stream.metadata, "title") or stream.metadata.get("handler_name")
    language = None if stream.language == "und" else stream.language
    details = ", ".join(filter(None, [codec, language, None if codec else label]))
    # Tags that are not UTF-8 come as surrogates, which cannot be printed.
    details = details.encode(errors="replace").decode()
    return f"{stream.type} track {stream.index}" + (f" ({details})" if details else "")


def carried_tracks(container: InputContainer, video_index: int) -> list[Stream]:
    """Sound, subtitles, attachments, cover art and further video tracks."""
    return [s for s in container.streams if s.index != video_index and s.type not in ("data", "unknown")]


def lost_data_tracks(container: InputContainer) -> list[Stream]:
    """Data tracks, less those of timecode and chapters, which the muxer writes anew."""
    data = [s for s in container.streams if s.type in ("data", "unknown") and "timecode" not in s.metadata]
    return [s for s in data if not (s.name == "bin_data" and container.chapters())]
