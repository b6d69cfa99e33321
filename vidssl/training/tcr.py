"""Transformation Consistency Regularization: transforming the input must transform the answer alike."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from vidssl.networks.evidence import Evidence, turn
from vidssl.settings import TcrSettings
from vidssl.training.tiles import Tiles

# In coarse pixels. What lies beyond a tile is unknown, and interpolation reaches this far.
RIM = 2


@dataclass(frozen=True)
class Transform:
    """One motion for each square tile of a batch, that can be applied at any resolution."""

    linear: Tensor
    """(N, 2, 2), about the tile's centre."""
    shift: Tensor
    """(N, 2), in tile sides."""
    way: int
    """A flip or quarter turn, applied first."""
    resamples: bool

    def __call__(self, tiles: Tensor) -> Tensor:
        from kornia.geometry.transform import warp_affine  # It is slow to load, and only training needs it.

        side = tiles.shape[-1]
        centre = self.shift.new_full((2,), (side - 1) / 2)
        matrix = torch.cat([self.linear, (centre + self.shift * side - self.linear @ centre)[..., None]], 2)
        mode = "bilinear" if self.resamples else "nearest"
        return warp_affine(turn(tiles, self.way).float(), matrix, (side, side), mode, "border", align_corners=True)

    def kept(self, side: int, rim: int) -> Tensor:
        """(N, 1, side, side): 1 where a pixel is clear of the tile's rim both before and after the transform."""
        inner = self.shift.new_zeros(len(self.shift), 1, side, side)
        inner[..., rim:-rim, rim:-rim] = 1
        return self(inner).gt(0.999) * inner


def random_transform(
    count: int, side: int, settings: TcrSettings, orientations: int, rng: torch.Generator, device: torch.device
) -> Transform:
    """`side` is in coarse pixels. Shifts are whole ones, so that without rotation or zoom nothing is resampled."""
    angle, zoom = torch.rand(2, count, generator=rng) * 2 - 1
    angle, scale = (angle * settings.rotation).deg2rad(), (1 + settings.zoom) ** zoom
    linear = (torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()]) * scale).T.reshape(count, 2, 2)
    shift = torch.randint(-settings.shift, settings.shift + 1, (count, 2), generator=rng) / side
    way = int(torch.randint(orientations, (), generator=rng))
    return Transform(linear.to(device), shift.to(device), way, bool(settings.rotation or settings.zoom))


@torch.no_grad()
def consistency_tiles(teacher: Callable[[Evidence], Tensor], evidence: Evidence, transform: Transform) -> Tiles:
    """T(u), labelled T(f(u)). The loss of f on them is the TCR term, with no gradient through its target."""
    offset = transform(teacher(evidence))
    side = offset.shape[-1]
    label = torch.cat([offset, transform.kept(side, RIM * side // evidence.coarse.shape[-1])], 1)
    return Tiles(transform(evidence.fine), transform(evidence.coarse), label)
