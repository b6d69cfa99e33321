"""Running a network over a picture of any size."""

import math
from contextlib import suppress

import torch
from torch import Tensor

from vidssl.devices import mixed_precision, prefers_float16
from vidssl.frames import Size, size_of
from vidssl.networks.base import Network
from vidssl.networks.evidence import Answer, Evidence, turn

# In coarse pixels. It bounds the memory that the network needs.
LARGEST_TILE, SMALLEST_TILE = 544, 64


@torch.no_grad()
def infer(net: Network, evidence: Evidence, size: Size, flips: int = 1, tile: int = LARGEST_TILE) -> Answer:
    """The mean answer over some flips, cropped to `size`."""
    answers = []
    for way in range(flips):
        answer = _within_memory(net, Evidence(*(turn(part, way) for part in evidence)), tile)
        answers.append([turn(part, way, undo=True) for part in answer])
    offset, doubt = (
        sum(parts[1:], parts[0]) / flips if flips > 1 else parts[0] for parts in zip(*answers, strict=True)
    )
    return Answer(offset[..., : size[1], : size[0]], doubt)


def _within_memory(net: Network, evidence: Evidence, tile: int) -> Answer:
    # Not retried inside the handler, whose traceback holds on to the failed attempt's tensors.
    while tile > SMALLEST_TILE:
        with suppress(torch.OutOfMemoryError):
            return _in_tiles(net, evidence, tile)
        tile //= 2
    return _in_tiles(net, evidence, tile)


def _in_tiles(net: Network, evidence: Evidence, tile: int) -> Answer:
    """Tiles overlap by the network's reach and keep its grid, so they join without a seam."""
    width, height = size_of(evidence.coarse)
    stride = net.layout.stride
    across, down = (_even_share(length, tile, net.multiple) for length in (width, height))
    rows = []
    for top in range(0, height, down):
        row = []
        for left in range(0, width, across):
            x, y = max(left - net.reach, 0), max(top - net.reach, 0)
            box = x, y, left + across + net.reach, top + down + net.reach
            offset, doubt = _quickly(net, Evidence(_crop(evidence.fine, box, stride), _crop(evidence.coarse, box, 1)))
            own = left - x, top - y, left - x + across, top - y + down
            row.append((_crop(offset, own, stride), _crop(doubt, own, 1)))
        rows.append([_join(parts, -1) for parts in zip(*row, strict=True)])
    return Answer(*(_join(parts, -2) for parts in zip(*rows, strict=True)))


def _quickly(net: Network, evidence: Evidence) -> Answer:
    """float16 can overflow, and then the work is done again without it."""
    device = evidence.fine.device
    if prefers_float16(device):
        with torch.autocast(device.type, torch.float16):
            answer = net(evidence)
        if (answer.offset.sum() + answer.doubt.sum()).isfinite():
            return Answer(*answer)
    with mixed_precision(device):
        return Answer(*net(evidence))


def _even_share(length: int, tile: int, multiple: int) -> int:
    return math.ceil(length / math.ceil(length / tile) / multiple) * multiple


def _crop(pictures: Tensor, box: tuple[int, int, int, int], scale: int) -> Tensor:
    left, top, right, bottom = (scale * edge for edge in box)
    return pictures[..., top:bottom, left:right]


def _join(parts: tuple[Tensor, ...], axis: int) -> Tensor:
    return torch.cat(parts, axis) if len(parts) > 1 else parts[0]
