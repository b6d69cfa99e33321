"""Frame numbers and timecodes as users write them."""

from vidssl.analysis.tables import whole_number
from vidssl.errors import VidsslError
from vidssl.media.source import Source
from vidssl.media.timecode import Clock


def frame_count(source: Source) -> int:
    return -(-len(source) // source.pictures_per_frame)


def written_picture(text: str, source: Source, where: str) -> int:
    """The first picture of the frame that a cell gives by number or timecode."""
    clock = Clock.of(source)
    number = whole_number(text)
    offset = clock.offset(text) if number is None else number - source.first_number
    if offset is None:
        raise VidsslError(
            f"{where}: {text!r} is not a frame; write a whole number or a timecode like {clock.label(0)}."
        )
    last = frame_count(source) - 1
    if not 0 <= offset <= last:
        raise VidsslError(
            f"{where}: frame {text} is outside the video; use {source.first_number} to {source.first_number + last}, "
            f"or {clock.label(0)} to {clock.label(last)}."
        )
    return offset * source.pictures_per_frame
