"""When each output frame is shown."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from vidssl.media.source import Source
from vidssl.media.timecode import shift_timecode
from vidssl.media.video import VideoSource


@dataclass(frozen=True)
class Timeline:
    time_base: Fraction
    times: list[int]
    """The start of each frame, then the end of the last."""
    timecode: str | None
    start: Fraction | None = None
    """The second of the source that becomes 0. None keeps the source's clock."""
    end: Fraction | None = None
    """The second of the source at which other tracks are cut."""

    @classmethod
    def of(cls, source: Source, pictures: range | None) -> "Timeline":
        """For some pictures of a scanned source, or all of them."""
        time_base, times = _source_times(source)
        # A broadcast clock that wraps reads as negative, which containers would hide.
        if pictures is None and times[0] >= 0:
            return cls(time_base, times, _timecode(source, 0))
        pictures = pictures or range(len(source))
        first, stop = (index // source.pictures_per_output_frame for index in (pictures.start, pictures.stop))
        origin = times[first]
        kept = [time - origin for time in times[first : stop + 1]]
        return cls(time_base, kept, _timecode(source, first), origin * time_base, times[stop] * time_base)

    @classmethod
    def sample(cls, source: Source) -> "Timeline":
        """One frame, for trying out a container before the source is scanned."""
        return cls(1 / source.output_rate, [0, 1], _timecode(source, 0))


def _source_times(source: Source) -> tuple[Fraction, list[int]]:
    if not isinstance(source, VideoSource):
        return 1 / source.rate, list(range(len(source) + 1))
    time_base, times = source.facts.time_base, source.index.times
    if source.output_rate == source.rate:
        return time_base, times
    halves = [time for start, end in pairwise(times) for time in (2 * start, start + end)]
    return time_base / 2, [*halves, 2 * times[-1]]


def _timecode(source: Source, first_frame: int) -> str | None:
    speed_up = int(source.output_rate / source.rate)
    return source.timecode and shift_timecode(source.timecode, source.rate, first_frame, speed_up)
