"""What a network is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from vidssl.frames import pad_to_multiple

# The trust in a candidate that is not there.
ABSENT = -12.0
LARGEST_EXPECTED_ERROR = 0.005
# Far too bright a picture can raise a doubt whose exponential would overflow. A tile holds its root as a half.
LARGEST_DOUBT = 20.0


@dataclass(frozen=True)
class Layout:
    """The channels of a task's evidence, and the size of network that it needs."""

    channels: int
    """Of the answer."""
    candidates: int
    views: int
    cues: int
    stride: int
    """Fine pixels to a coarse pixel, each way."""
    gain: float
    """Brings a typical difference between two answers to about 1."""
    widths: tuple[int, ...]
    """Features at each level of the network, from the coarse resolution down."""
    painter_widths: tuple[int, ...] = ()
    """The same for a painter, if the task has one. It sees the first view and the last cue."""


class Evidence(NamedTuple):
    """Everything known about a batch of pictures. Answers are given as offsets from a task's plain first guess.

    `fine` is (N, ·, H, W): each candidate's offset, then the views of the input.
    `coarse` is (N, ·, H / stride, W / stride): the trust in each candidate, as log odds against the first
    guess, then cues of about unit size.
    """

    fine: Tensor
    coarse: Tensor


class Answer(NamedTuple):
    offset: Tensor
    """(N, channels, H, W)"""
    doubt: Tensor
    """(N, 1, H / stride, W / stride): the logarithm of the squared error that the network expects."""

    @property
    def expected_error(self) -> Tensor:
        """Fit for summing: at a few pixels unlike any that it has seen, a network's doubt is wild."""
        return self.doubt.exp().clamp(max=LARGEST_EXPECTED_ERROR)


def gather_evidence(layout: Layout, fine: Sequence[Tensor], coarse: Sequence[Tensor]) -> Evidence:
    return Evidence(pad_to_multiple(torch.cat(list(fine), 1), layout.stride), torch.cat(list(coarse), 1))


def turn(pictures: Tensor, way: int, undo: bool = False) -> Tensor:
    """One of the eight flips and quarter turns; the first four keep the shape."""
    flips = [axis for bit, axis in ((1, -1), (2, -2)) if way & bit]
    if way & 4 and undo:
        pictures = pictures.transpose(-1, -2)
    if flips:
        pictures = pictures.flip(flips)
    return pictures.transpose(-1, -2) if way & 4 and not undo else pictures
