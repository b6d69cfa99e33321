"""Choosing a few items from all over a sequence."""

from collections.abc import Sequence


def spread(items: Sequence[int], phases: Sequence[float]) -> set[int]:
    """One from each of so many equal stretches, at these phases within them."""
    return {items[int((place + phase) * len(items) / len(phases))] for place, phase in enumerate(phases)}


def spread_evenly(items: Sequence[int], count: int) -> set[int]:
    return spread(items, [0.5] * count)
