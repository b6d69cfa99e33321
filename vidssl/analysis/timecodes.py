"""Frame numbers and timecodes as users write them."""

import re
from dataclasses import dataclass

from vidssl.analysis.tables import whole_number
from vidssl.errors import VidsslError
from vidssl.media.source import Source

TIMECODE = re.compile(r"(?<!\d)(\d{1,2})[:;._-]([0-5]\d)[:;._-]([0-5]\d)[:;._-](\d{2,3})(?!\d)")


@dataclass(frozen=True)
class Clock:
    """Timecode counts frames at the nominal whole rate, so it is exact at 24000/1001 however long the film."""

    rate: int
    drops: bool = False
    start: int = 0
    """The count at the film's first frame."""

    @classmethod
    def of(cls, source: Source) -> "Clock":
        rate, timecode = max(1, round(source.rate)), source.timecode or ""
        drops = ";" in timecode and rate % 30 == 0
        return cls(rate, drops, cls(rate, drops).count(timecode) or 0)

    @property
    def _dropped(self) -> int:
        """Labels skipped each minute, except every tenth."""
        return self.rate // 15 if self.drops else 0

    def count(self, text: str) -> int | None:
        """Frames since midnight, at the first timecode in the text."""
        if not (match := TIMECODE.search(text)):
            return None
        hours, minutes, seconds, frames = map(int, match.groups())
        minutes += 60 * hours
        count = (60 * minutes + seconds) * self.rate + frames - self._dropped * (minutes - minutes // 10)
        return count if frames < self.rate else None

    def offset(self, text: str) -> int | None:
        """Frames since the film's start."""
        count = self.count(text)
        return None if count is None else count - self.start

    def label(self, offset: int) -> str:
        count = self.start + offset
        tens, rest = divmod(count, 600 * self.rate - 9 * self._dropped)
        count += self._dropped * (9 * tens + max(rest - self._dropped, 0) // (60 * self.rate - self._dropped))
        seconds, frames = divmod(count, self.rate)
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{';' if self.drops else ':'}{frames:02}"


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
