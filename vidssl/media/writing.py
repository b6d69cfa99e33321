"""Deciding what to write and where, and refusing mistakes before any work is done."""

from collections.abc import Callable
from pathlib import Path

from vidssl.errors import VidsslError
from vidssl.media.choosing import choose, on_hardware
from vidssl.media.containers import CONTAINERS
from vidssl.media.demuxing import open_container
from vidssl.media.encoding import VideoFormat
from vidssl.media.guards import require_choice
from vidssl.media.image_writing import WRITABLE_SUFFIXES
from vidssl.media.numbering import Pattern
from vidssl.media.options import CODECS, QUALITIES, WriteOptions
from vidssl.media.output import OutputPlan
from vidssl.media.sequence import SequenceSource
from vidssl.media.sequence_output import SequencePlan, needs_numbers
from vidssl.media.source import SILENT, Notice, Source
from vidssl.media.staging import require_absent, require_writable
from vidssl.media.stills import still_suffix
from vidssl.media.tracks import carried_tracks, describe_track, lost_data_tracks
from vidssl.media.video import VideoSource
from vidssl.media.video_codecs import source_layout
from vidssl.media.video_output import VideoPlan

Foreign = Callable[[Path, list[Path]], list[Path]]
"""Takes an output's name and its files that exist. Leaves out those that an unfinished run of the job put there."""

_UNCARRIED_SIDE_DATA = {
    "DOVI_RPU_BUFFER": "Dolby Vision metadata",
    "DYNAMIC_HDR_PLUS": "HDR10+ metadata",
    "A53_CC": "closed captions inside the video stream",
    "SPHERICAL": "360° projection metadata",
    "STEREO3D": "stereo 3D metadata",
}


def plan_output(
    source: Source,
    path: Path | None,
    options: WriteOptions,
    *,
    label: str,
    frames: range | None = None,
    colour: bool = False,
    notice: Notice = SILENT,
    foreign: Foreign = lambda output, files: files,
) -> OutputPlan:
    """Plan the output of a source, which need not have been scanned.

    Without a `path`, it goes beside the input with `label` in its name. `frames` are picture indices.
    `colour` makes room for colour when the source is grey.
    """
    require_choice("--codec", options.codec, CODECS)
    require_choice("--quality", options.quality, QUALITIES)
    if frames is not None and (not frames or frames.start < 0):
        raise VidsslError(f"--frames names no frames of {source.path}. Give A-B, from {source.first_number} up.")
    if frames is not None and any(end % source.pictures_per_output_frame for end in (frames.start, frames.stop)):
        raise ValueError(f"{frames} parts the two fields of a frame")
    if path is None and isinstance(source, SequenceSource) and options.codec is None:
        path = _default_sequence_path(source, label)
    elif path is not None and (not path.suffix or (path.is_dir() and path.suffix.lower() not in CONTAINERS)):
        path = path / _frame_name(source)
    if path is not None and path.suffix.lower() in WRITABLE_SUFFIXES:
        return _plan_sequence(source, path, options, frames, colour, notice, foreign)
    if path is not None and path.suffix.lower() not in CONTAINERS:
        kinds = ", ".join([*CONTAINERS, *WRITABLE_SUFFIXES])
        raise VidsslError(f"vidssl does not write {path.suffix} files. End the name after -o with one of {kinds}.")
    choice = choose(source, CONTAINERS[path.suffix.lower()] if path else None, options, colour)
    choice = on_hardware(choice, notice) if options.hardware_encoder else choice
    path = path or _beside(source, label, choice.chosen.container.suffix)
    plan = VideoPlan(choice.chosen, choice.tracks, path, frames)
    _require_free(source, plan, options, foreign)
    if choice.left_out and not options.drop_tracks:
        raise VidsslError(
            f"{path.name} cannot hold {', '.join(choice.left_out)}. "
            "Choose another container with -o or another --codec, or pass --drop-tracks to go on without."
        )
    if dropped := choice.left_out + _uncarried(choice.chosen):
        notice(f"Left out of {path.name}: {', '.join(dropped)}.")
    _explain_changes(choice.chosen, notice)
    return plan


def _plan_sequence(
    source: Source,
    path: Path,
    options: WriteOptions,
    frames: range | None,
    colour: bool,
    notice: Notice,
    foreign: Foreign,
) -> OutputPlan:
    if options.codec or options.hardware_encoder:
        flag = "--codec" if options.codec else "--hardware-encoder"
        raise VidsslError(f"{flag} is for video, but {path.name} names images. Leave it out, or give -o a video name.")
    pictures = source.estimated_pictures if frames is None else len(frames)
    if Pattern.parse(path) is None and pictures > source.pictures_per_output_frame:
        raise needs_numbers(path)
    plan = SequencePlan(source, path, frames, colour)
    _require_free(source, plan, options, foreign)
    if isinstance(source, VideoSource):
        with open_container(source.path) as original:
            if tracks := [describe_track(stream) for stream in carried_tracks(original, source.facts.stream_index)]:
                notice(f"Images hold only the picture. Left out: {', '.join(tracks)}.")
    return plan


def _require_free(source: Source, plan: OutputPlan, options: WriteOptions, foreign: Foreign) -> None:
    path, existing = plan.path, plan.existing_files()
    # By identity, which sees through links and case-blind disks.
    inputs = {_identity(file) for file in source.files()} if existing else set()
    own, written = source.pattern if isinstance(source, SequenceSource) else None, Pattern.parse(path)
    same_names = own is not None and written is not None and own.file(0).resolve() == written.file(0).resolve()
    if same_names or any(file.exists() and _identity(file) in inputs for file in existing):
        raise VidsslError(f"{path} is the input, which is never written over. Choose another name with -o.")
    for file in existing:
        if file.is_dir() or not (file.is_file() or file.is_symlink()):
            raise VidsslError(f"{file} is not a regular file. Choose another name with -o.")
    if existing and not options.overwrite:
        for file in foreign(path, existing):
            require_absent(file)
    require_writable(path.parent)


def _identity(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_dev, status.st_ino


def _beside(source: Source, label: str, suffix: str) -> Path:
    path = source.path
    if path.is_dir():
        folder = path.resolve() if path.name in ("", "..") else path
        return folder.with_name(f"{folder.name}_{label}{suffix}")
    pattern = source.pattern if isinstance(source, SequenceSource) else None
    stem = (pattern.prefix.rstrip("._- ") or "frames") if pattern else path.stem
    return path.with_name(f"{stem}_{label}{suffix}")


def _default_sequence_path(source: SequenceSource, label: str) -> Path:
    if source.pattern is None:
        return _beside(source, label, still_suffix(source))
    return _beside(source, label, "") / _frame_name(source)


def _frame_name(source: Source) -> str:
    """Inside an output folder, frames keep the source's names."""
    if not isinstance(source, SequenceSource) or source.pattern is None:
        return f"%06d{still_suffix(source)}"
    name = source.pattern.path
    return name.name if name.suffix.lower() in WRITABLE_SUFFIXES else name.with_suffix(still_suffix(source)).name


def _uncarried(chosen: VideoFormat) -> list[str]:
    if not isinstance(chosen.source, VideoSource):
        return []
    with open_container(chosen.source.path) as original:
        lost = [describe_track(stream) for stream in lost_data_tracks(original)]
    lost += [name for kind, name in _UNCARRIED_SIDE_DATA.items() if kind in chosen.side_data]
    return lost + ["HDR10 mastering data"] * (chosen.mastering_data_in_container and not chosen.keeps_codec)


def _explain_changes(chosen: VideoFormat, notice: Notice) -> None:
    source = chosen.source
    wanted, layout = source_layout(source, chosen.colour), chosen.signal(source.size).layout
    coarser = not source.storage.grey and any(map(int.__gt__, layout.halvings, wanted.halvings))
    if layout.depth < wanted.depth or coarser:
        notice(f"{chosen.codec.name} is encoded from {layout.name}, which holds less than the source's {wanted.name}.")
    if chosen.space != source.storage.space:
        notice("Linear light is written to video through the sRGB curve, and clipped at white.")
    if isinstance(source, SequenceSource) and source.stated_rate is None:
        notice(f"The sequence states no frame rate, so the video runs at {source.rate}. Set another with --fps.")
