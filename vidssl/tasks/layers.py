"""Pictures stacked as they are made."""

import torch
from torch import Tensor

from vidssl.frames import pad_to_multiple
from vidssl.networks.evidence import Layout

# Larger evidence is held at half precision, as training holds all of it.
MOST_PRECISE_PIXELS = 2**20


class Layers:
    """The fine evidence, filled in order. Gathered from a list, it would be in memory twice: half a gigabyte at 4K."""

    def __init__(self, layout: Layout, like: Tensor) -> None:
        self._stride, self._filled = layout.stride, 0
        dtype = torch.float16 if like[0, 0].numel() > MOST_PRECISE_PIXELS else like.dtype
        self._stack = like.new_empty(
            1, layout.candidates * layout.channels + layout.views, *like.shape[2:], dtype=dtype
        )

    def add(self, pictures: Tensor) -> None:
        self._stack.narrow(1, self._filled, pictures.shape[1]).copy_(pictures)
        self._filled += pictures.shape[1]

    def whole(self) -> Tensor:
        assert self._filled == self._stack.shape[1]
        return pad_to_multiple(self._stack, self._stride)
