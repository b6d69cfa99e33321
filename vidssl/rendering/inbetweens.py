"""Answers for the pictures between two answered ones, carried along the flow in place of running the network."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from vidssl.frames import box_blur, flow_to_positions, inside, pool, power, quick_warp, resize, sample, size_of
from vidssl.networks.evidence import Answer

# The share of the network's own expected error that carrying from the next pictures may put at risk. Up to about
# here, what the mean of two answers gains makes up for what their flows lose.
TOLERANCE = 0.4
# The squared mismatch of grey that noise and resampling cause anyway.
USUAL_MISMATCH = 2e-4
# The squared error in an answer that goes with a squared change of grey that neither side shows.
NOVELTY_COST = 0.05
NOVELTY_BLOCK = 4


class Answered(NamedTuple):
    answer: Tensor
    doubt: float
    """The mean squared error that is expected of it."""

    @classmethod
    def of(cls, whole: Answer) -> "Answered":
        return cls(whole.offset, float(whole.expected_error.mean()))


class Side(NamedTuple):
    """An answered picture, and the way to it."""

    known: Answered
    grey: Tensor
    flow: Tensor
    distance: int


def fill_between(
    first: Answered,
    last: Answered,
    greys: Sequence[Tensor],
    leap: Callable[[int, int], Tensor],
    ask_network: Callable[[int], Answered],
) -> list[Answered]:
    """An answer for each of `greys`, whose ends are `first` and `last`. The callables take places in that list.

    The middle is carried from the ends, or left to the network if that is too risky, and then each half in turn.
    """
    # No recursive closure: that is a cycle, in which the pictures would wait for the collector.
    known, gaps = {0: first, len(greys) - 1: last}, [(0, len(greys) - 1)]
    while gaps:
        start, stop = gaps.pop()
        if (place := (start + stop) // 2) == start:
            continue
        sides = (Side(known[end], greys[end], leap(place, end), abs(end - place)) for end in (start, stop))
        middle, risk = carry(greys[place], *sides)
        # Over a wider gap, flows fail in more ways, and more pictures are carried from this one in turn.
        too_risky = risk * ((stop - start) / 2) ** 2 > TOLERANCE * middle.doubt
        known[place] = ask_network(place) if too_risky else middle
        gaps += [(place, stop), (start, place)]
    return [known[place] for place in range(len(greys))]


def carry(grey: Tensor, before: Side, after: Side) -> tuple[Answered, Tensor]:
    """Each side counts where its grey matches. The risk is from where they disagree, and from what neither shows."""
    answers, weights, novelties = [], [], []
    for side in (before, after):
        positions = flow_to_positions(side.flow, size_of(grey))
        carried = sample(side.grey, positions)
        # Old film flickers.
        mismatch = grey - carried * ((grey.mean() + 0.02) / (carried.mean().abs() + 0.02))
        error = box_blur(mismatch.square(), 1) + USUAL_MISMATCH + 0.01 * (1 - inside(positions))
        answers.append(quick_warp(side.known.answer, side.flow))
        weights.append(1 / (error * side.distance))
        novelties.append(pool(mismatch, NOVELTY_BLOCK).square())
    share = resize(weights[1] / (weights[0] + weights[1]), size_of(answers[0]))
    change = answers[1].sub_(answers[0])
    risk = (power(change) * share * (1 - share)).mean() + NOVELTY_COST * torch.minimum(*novelties).mean()
    progress = before.distance / (before.distance + after.distance)
    doubt = before.known.doubt + progress * (after.known.doubt - before.known.doubt)
    return Answered(answers[0].addcmul_(change, share), doubt), risk
