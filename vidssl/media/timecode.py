"""SMPTE timecode, which counts frames at the whole rate nearest to the true one."""

import re
from fractions import Fraction


def shift_timecode(timecode: str, rate: Fraction, frames: int, speed_up: int = 1) -> str:
    """The timecode `frames` later, at `speed_up` times the rate. `frames` is counted at that new rate."""
    match = re.fullmatch(r"(\d+):(\d+):(\d+)([:;.])(\d+)", timecode)
    if match is None or (frames, speed_up) == (0, 1):
        return timecode
    hours, minutes, seconds, frame = (int(match[group]) for group in (1, 2, 3, 5))
    whole_rate = max(1, round(rate)) * speed_up
    if match[4] != ":" and whole_rate in (30, 60):
        from opentimelineio import opentime

        exact_rate = whole_rate * 1000 / 1001
        start = opentime.from_timecode(f"{hours:02}:{minutes:02}:{seconds:02};{frame * speed_up:02}", exact_rate)
        return str(opentime.to_timecode(start + opentime.RationalTime(frames, exact_rate), exact_rate, True))
    carried, frame = divmod(frame * speed_up + frames, whole_rate)
    seconds += (hours * 60 + minutes) * 60 + carried
    return f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}:{frame:02}"
