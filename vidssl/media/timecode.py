"""SMPTE timecode."""

import re
from dataclasses import dataclass
from fractions import Fraction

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
        return cls.starting_at(source.timecode or "", source.rate)

    @classmethod
    def starting_at(cls, timecode: str, true_rate: Fraction) -> "Clock":
        rate = max(1, round(true_rate))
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


def shift_timecode(timecode: str, rate: Fraction, frames: int, speed_up: int = 1) -> str:
    """The timecode `frames` later, at `speed_up` times the rate. `frames` is counted at that new rate."""
    old = Clock.starting_at(timecode, rate)
    if old.count(timecode) is None or (frames, speed_up) == (0, 1):
        return timecode
    new = Clock(old.rate * speed_up, old.drops)
    return new.label((old.start * speed_up + frames) % (new.count("24:00:00:00") or 1))
