"""A smooth change of exposure and colour, fitted between two pictures of one scene."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vidssl.frames import mix_channels, pool

# Blocks are compared rather than pixels: noise in the input would flatten a fit between pixels.
BLOCK = 8
# Black stays black unless the pair itself has dark areas that say otherwise.
LIFT_STIFFNESS = 0.02
# Mixing channels on thin evidence shifts the hue of colours that the pair does not show.
MIXING_STIFFNESS = 5e-4


@dataclass(frozen=True)
class Tone:
    """A colour matrix plus a cubic for each channel, which goes on as a plain gain above the brightest value seen."""

    table: Tensor
    """(3, 11). Each output channel's weights for RGB, RGB², RGB³ and 1, then that channel's brightest input."""

    def __call__(self, rgb: Tensor) -> Tensor:
        weights, offset, brightest = self.table.split([9, 1, 1], 1)
        scaled = rgb / brightest[..., None]
        seen = scaled.clamp(0, 1)
        # A fit leaves each channel no share in the others' squares and cubes.
        squares, cubes = (weights.diagonal(first).view(3, 1, 1) for first in (3, 6))
        bend = (seen * cubes).add_(squares).mul_(seen)
        return mix_channels(weights[:, :3], scaled).addcmul_(bend, scaled).add_(offset[..., None])


def plain_tone(device: torch.device, gain: float = 1) -> Tone:
    return Tone(torch.cat([gain * torch.eye(3, 10), torch.ones(3, 1)], 1).to(device))


def _powers(rgb: Tensor, brightest: Tensor) -> Tensor:
    scaled = rgb / brightest[..., None]
    seen = scaled.clamp(0, 1)
    square = seen * scaled
    return torch.cat([scaled, square, square * seen], 1)


def fit_tone(rgb: Tensor, wanted: Tensor, mask: Tensor) -> Tone:
    """The tone that takes `rgb` to `wanted`. It stays a plain gain in whatever the pair leaves open."""
    block = max(1, min(BLOCK, min(rgb.shape[-2:]) // 12))
    brightest = pool(rgb, block).amax((0, 2, 3))[:, None].clamp(min=0.01)
    terms = torch.cat([pool(_powers(rgb, brightest), block), pool(torch.ones_like(mask), block)], 1)
    terms, targets, valid = (x[0].flatten(1).cpu().double() for x in (terms, pool(wanted, block), pool(mask, block)))
    valid = valid[0] ** 8 + 1e-9
    gains = (targets @ valid + 1e-6) / (terms[:3] @ valid + 1e-6)
    weights = torch.zeros(3, 10, dtype=torch.float64)
    for channel in range(3):
        stiffness = torch.tensor([MIXING_STIFFNESS] * 3 + [1e3] * 6 + [1e-6], dtype=torch.float64)
        stiffness[channel:9:3] = torch.tensor([1e-6, 1e-5, 1e-5])
        plain = gains[channel] * (torch.arange(10) == channel)
        departure, trust = targets[channel] - plain @ terms, valid
        for _ in range(4):
            weighted = terms * trust / trust.sum()
            change = torch.linalg.solve(weighted @ terms.T + stiffness.diag(), weighted @ departure)
            if change[-1] > 0:
                stiffness[-1] = LIFT_STIFFNESS
            miss = (departure - change @ terms).abs()
            trust = valid / (1 + (miss / (5 * miss.median() + 1e-3)) ** 2)
        weights[channel] = plain + change
    return Tone(torch.cat([weights.float().to(rgb.device), brightest], 1))
