"""Transformation Consistency Regularization: transforming the input must transform the answer alike."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from vidssl.networks.evidence import Answer, Evidence, turn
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

    def __call__(self, *parts: Tensor) -> tuple[Tensor, ...]:
        """Tiles of one size, moved alike."""
        from kornia.geometry.transform import homography_warp  # It is slow to load, and only training needs it.

        tiles = turn(torch.cat([part.float() for part in parts], 1), self.way)
        side, matrix = tiles.shape[-1], torch.eye(3).repeat(len(tiles), 1, 1)
        matrix[:, :2, :2], matrix[:, :2, 2] = self.linear, self.shift * 2 * side / (side - 1)
        mode = "bilinear" if self.resamples else "nearest"
        matrix = matrix.to(tiles.device, non_blocking=True)
        moved = homography_warp(tiles, matrix, (side, side), mode, "border", align_corners=True)
        return tuple(moved.split([part.shape[1] for part in parts], 1))


def random_transform(
    count: int, side: int, settings: TcrSettings, orientations: int, rng: torch.Generator
) -> Transform:
    """`side` is in coarse pixels. Shifts are whole ones, so that without rotation or zoom nothing is resampled."""
    angle, zoom = torch.rand(2, count, generator=rng) * 2 - 1
    angle, scale = (angle * settings.rotation).deg2rad(), (1 + settings.zoom) ** zoom
    linear = (torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()]) * scale).T.reshape(count, 2, 2)
    shift = torch.randint(-settings.shift, settings.shift + 1, (count, 2), generator=rng) / side
    way = int(torch.randint(orientations, (), generator=rng))
    return Transform(linear, shift, way, bool(settings.rotation or settings.zoom))


@torch.no_grad()
def consistency_tiles(teacher: Callable[[Evidence], Answer], evidence: Evidence, transform: Transform) -> Tiles:
    """T(u), labelled T(f(u)). The loss of f on them is the TCR term, with no gradient through its target."""
    offset, doubt = teacher(evidence)
    inner = torch.zeros_like(doubt)
    inner[..., RIM:-RIM, RIM:-RIM] = 1
    fine, label = transform(evidence.fine, offset)
    coarse, doubt, moved_inner = transform(evidence.coarse, doubt, inner)
    return Tiles(fine, coarse, label, torch.cat([inner * moved_inner.gt(0.999), (doubt / 2).exp()], 1))
