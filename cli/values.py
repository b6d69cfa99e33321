"""Parsers for option values. Click shows a ValueError's message as the mistake."""

import re
from fractions import Fraction


def frame_range(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([0-9]+)(?:-([0-9]+))?", text.strip())):
        raise ValueError(f"'{text}' is no range. Give the first and the last frame, such as 100-219.")
    return int(match[1]), int(match[2] or match[1])


def picture_size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([1-9][0-9]*)[xX×]([1-9][0-9]*)", text.strip())):
        raise ValueError(f"'{text}' is no size. Give the width and the height, such as 1920x1080.")
    return int(match[1]), int(match[2])


def frame_rate(text: str) -> Fraction:
    """23.976 and its like mean the NTSC rates that they round."""
    if not re.fullmatch(r"[0-9]+(\.[0-9]+|/[1-9][0-9]*)?", text.strip()) or not (rate := Fraction(text)):
        raise ValueError(f"'{text}' is no frame rate. Give one such as 25, 23.976 or 24000/1001.")
    ntsc = round(rate) * Fraction(1000, 1001)
    decimals = len(text.strip().partition(".")[2])
    return ntsc if decimals >= 2 and rate.denominator > 1 and round(ntsc, decimals) == rate else rate
