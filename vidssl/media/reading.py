"""Opening whatever the user names as input."""

from pathlib import Path

from vidssl.errors import VidsslError
from vidssl.media.guards import require_choice
from vidssl.media.image_files import CAMERA_SUFFIXES, READABLE_SUFFIXES
from vidssl.media.numbering import Pattern, find_pattern, require_no_gaps
from vidssl.media.options import MATRICES, RANGES, SPACES, ReadOptions
from vidssl.media.sequence import SequenceSource
from vidssl.media.source import SILENT, Notice, Source
from vidssl.media.stills import list_stills
from vidssl.media.video import VideoSource

_STILL_SUFFIXES = (READABLE_SUFFIXES | CAMERA_SUFFIXES) - {".gif"}


def open_source(
    path: Path, options: ReadOptions = Source.options, *, deinterlace: bool = False, notice: Notice = SILENT
) -> Source:
    """A video, a single still, or a sequence given as a folder or as a name with %04d or ####.

    Interlaced video gives a picture for each field. `deinterlace` fills in their missing lines from the
    neighbouring fields, and makes the output progressive.
    """
    require_choice("--matrix", options.matrix, MATRICES)
    require_choice("--range", options.range, RANGES)
    require_choice("--input-space", options.input_space, SPACES)
    require_choice("--ref-space", options.ref_space, SPACES)
    if options.fps is not None and options.fps <= 0:
        raise VidsslError(f"--fps cannot be {options.fps}. Give a rate above 0, such as 24 or 24000/1001.")
    is_still = path.suffix.lower() in _STILL_SUFFIXES
    if path.is_dir():
        pattern: Pattern | None = find_pattern(path, list_stills(path))
    else:
        pattern = Pattern.parse(path) if is_still and not path.exists() else None
    if pattern is not None:
        frames = pattern.existing()
        require_no_gaps(pattern, list(frames))
        return SequenceSource(path, frames, pattern, options, notice)
    if is_still:
        return SequenceSource(path, {0: path}, None, options, notice)
    return VideoSource(path, options, deinterlace, notice)
