"""Colour by appearance: what a reference has near a place, among the pixels of a given grey."""

import torch
from torch import Tensor
from torch.nn import functional as F

from vidssl.frames import box_blur, pool, resize, sample, size_of

GREYS = 24
CELL = 6
# Each wider neighbourhood counts this much less, so it speaks only where the nearer ones have no such grey.
FALLOFF = 0.1


def build_palette(grey: Tensor, chroma: Tensor, mask: Tensor) -> Tensor:
    """(1, 3, greys, h, w): summed chroma, and the weight that it was summed with."""
    levels = torch.linspace(0, 1, GREYS, device=grey.device).view(-1, 1, 1, 1)
    membership = 1 / (1 + ((grey - levels) * GREYS).square()).square()
    nearby = pool(membership * torch.cat([chroma * mask, mask], 1), CELL)
    palette, wider, weight = box_blur(nearby, 1), nearby, 1.0
    while max(size_of(wider)) > 2:
        wider, weight = F.avg_pool2d(wider, 3, 2, 1, count_include_pad=False), weight * FALLOFF**0.5
        palette = palette + weight * resize(box_blur(wider, 1), size_of(nearby))
    return palette.transpose(0, 1)[None].contiguous()


def look_up(palette: Tensor, positions: Tensor, grey: Tensor) -> Tensor:
    """(1, 3, h, w): the palette at these positions in the reference, for these greys."""
    depth = (2 * grey.clamp(0, 1) - 1) * (1 - 1 / GREYS)
    return sample(palette, torch.cat([positions, depth], 1)[:, :, None])[:, :, 0]
