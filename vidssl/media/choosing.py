"""Choosing the codec and container of a video output."""

from dataclasses import dataclass, replace

import av

from vidssl.errors import VidsslError
from vidssl.media.containers import CONTAINERS, FFV1_IN_MP4, Container
from vidssl.media.demuxing import open_container
from vidssl.media.encoder_options import MASTERING_DATA
from vidssl.media.encoding import VideoFormat
from vidssl.media.muxing import TRIAL_SIZE, try_out
from vidssl.media.options import WriteOptions
from vidssl.media.orientation import Orientation
from vidssl.media.source import Notice, Source
from vidssl.media.tracks import carried_tracks, codec_name, describe_track
from vidssl.media.video import VideoSource
from vidssl.media.video_codecs import CODECS, preferred_codecs


@dataclass(frozen=True)
class Choice:
    chosen: VideoFormat
    tracks: list[int]
    """Indices of the source's other tracks that fit."""
    left_out: list[str]


def choose(source: Source, container: Container | None, options: WriteOptions, colour: bool) -> Choice:
    """In the given container, or else the first that holds everything, starting with the source's own."""
    codecs = [options.codec] if options.codec else preferred_codecs(source)
    if container is None:
        suffixes = dict.fromkeys([source.path.suffix.lower(), _home_of_sound(source), ".mp4", ".mov", ".mkv"])
        candidates = [CONTAINERS[s] for s in suffixes if s in CONTAINERS and codecs[0] in CONTAINERS[s].codecs]
        candidates += [FFV1_IN_MP4] * (codecs[0] == "ffv1")
    else:
        candidates = [container]
    choices, refusals = [], []
    for candidate in candidates:
        try:
            choices.append(_fit(_format(source, candidate, codecs, options, colour)))
        except VidsslError as refusal:
            refusals.append(refusal)
        if choices and not choices[-1].left_out:
            break
    if not choices:
        raise refusals[0]
    return min(choices, key=lambda choice: len(choice.left_out))


def on_hardware(choice: Choice, notice: Notice) -> Choice:
    """With the codec's hardware encoder, if that opens and loses nothing."""
    chosen, name = choice.chosen, choice.chosen.codec.hardware
    signal, mastered = chosen.signal(chosen.source.size), any(kind in chosen.side_data for kind in MASTERING_DATA)
    if name is None or signal.layout.name != "yuv420p" or signal.interlaced or mastered:
        notice("The hardware encoder takes only progressive 8-bit 4:2:0 H.264, HEVC and AV1. Encoding in software.")
        return choice
    faster = replace(chosen, codec=replace(chosen.codec, encoder=name))
    if name not in av.codecs_available or try_out(faster, TRIAL_SIZE, choice.tracks):
        notice(f"The hardware encoder {name} does not open here. Encoding in software.")
        return choice
    return replace(choice, chosen=faster)


def _home_of_sound(source: Source) -> str:
    """MP4 takes more kinds of sound than editors and players read from it."""
    if not isinstance(source, VideoSource):
        return ".mp4"
    with open_container(source.path) as original:
        unusual = {codec_name(stream) for stream in original.streams.audio} - {"aac", "ac3", "eac3", "mp3", "alac"}
    return ".mp4" if not unusual else ".mov" if all(name.startswith("pcm_") for name in unusual) else ".mkv"


def _format(
    source: Source, container: Container, codecs: list[str], options: WriteOptions, colour: bool
) -> VideoFormat:
    suffix = container.suffix
    codec = next((CODECS[name] for name in codecs if name in container.codecs), None)
    if codec is None:
        homes = ", ".join(other.suffix for other in CONTAINERS.values() if codecs[0] in other.codecs)
        raise VidsslError(f"{suffix} cannot hold {codecs[0]}. Choose another --codec, or one of {homes} with -o.")
    if source.first_field is not None and not codec.fields:
        raise VidsslError(f"{codec.name} cannot keep the fields of interlaced video. Use --codec h264, prores or ffv1.")
    if source.orientation != Orientation() and container.for_broadcast:
        raise VidsslError(f"{suffix} cannot hold the rotation of {source.path.name}. Write a .mov or .mkv with -o.")
    is_xq = isinstance(source, VideoSource) and source.facts.profile == "XQ"
    return VideoFormat(source, container, codec, options.quality or ("master" if is_xq else "high"), colour)


def _fit(chosen: VideoFormat) -> Choice:
    """Find by trial what the container holds: FFmpeg's own tables leave most cases open."""
    source = chosen.source
    left_out = [f"the alpha channel (in {chosen.codec.name})"] * (source.storage.alpha and not chosen.codec.alpha)
    names: dict[int, str] = {}
    if isinstance(source, VideoSource):
        with open_container(source.path) as original:
            names = {s.index: describe_track(s) for s in carried_tracks(original, source.facts.stream_index)}
            left_out += ["the chapters"] * bool(original.chapters() and chosen.container.for_broadcast)
    tracks = list(names)
    if try_out(chosen, TRIAL_SIZE, tracks):
        if problem := try_out(chosen, TRIAL_SIZE, []):
            raise VidsslError(
                f"{chosen.codec.name} in {chosen.container.suffix} cannot hold this video at {source.output_rate} "
                f"frames a second ({problem}). Choose another --codec, or another container with -o."
            )
        tracks = []
        for index in names:
            if not try_out(chosen, TRIAL_SIZE, [*tracks, index]):
                tracks.append(index)
    return Choice(chosen, tracks, left_out + [name for index, name in names.items() if index not in tracks])
