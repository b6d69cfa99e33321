"""Frame rates from imprecise evidence."""

from collections.abc import Sequence
from fractions import Fraction

_FEWEST_TO_MEASURE = 10


def standard_rate(rate: float) -> Fraction:
    """The nearer of a whole rate and an NTSC one, unless neither is close."""
    whole = Fraction(round(rate))
    nearest = min(whole, whole * Fraction(1000, 1001), key=lambda standard: abs(standard - rate))
    return nearest if abs(nearest - rate) < rate / 500 else Fraction(rate).limit_denominator(1001)


def is_steady(starts: Sequence[int], time_base: Fraction, rate: Fraction) -> bool:
    """Whether every frame is within half a frame of where a constant rate would put it."""
    frames_per_tick = float(time_base * rate)
    return all(abs((start - starts[0]) * frames_per_tick - number) < 0.5 for number, start in enumerate(starts))


def true_rate(starts: Sequence[int], time_base: Fraction, stated: Fraction) -> Fraction:
    """The header's rate, unless the timestamps keep steadily to another."""
    if len(starts) < _FEWEST_TO_MEASURE or is_steady(starts, time_base, stated):
        return stated
    measured = standard_rate(float((len(starts) - 1) / ((starts[-1] - starts[0]) * time_base)))
    return measured if is_steady(starts, time_base, measured) else stated
