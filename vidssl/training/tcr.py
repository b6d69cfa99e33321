"""Transformation Consistency Regularization: transforming the input must transform the answer alike."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vidssl.networks.evidence import Answer, turn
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


def moved(tiles: Tiles, transform: Transform) -> Tiles:
    """With their labels. What comes from beyond a tile has no weight."""
    weight, other_term = tiles.terms.float().split(1, 1)
    inner = torch.zeros_like(weight)
    inner[..., RIM:-RIM, RIM:-RIM] = 1
    fine, label, base = transform(tiles.fine, tiles.label, tiles.base)
    coarse, other_term, weight = transform(tiles.coarse, other_term, inner * weight)
    return Tiles(fine, coarse, label, torch.cat([inner * weight.gt(0.999), other_term], 1), base)


def consistency_tiles(tiles: Tiles, answer: Answer, transform: Transform) -> Tiles:
    """T(u), labelled T(f(u)). The loss of f on them is the TCR term. `answer` is f(u), and keeps any gradient."""
    terms = torch.cat([torch.ones_like(answer.doubt), answer.doubt.detach()], 1)
    tiles = moved(tiles._replace(label=answer.offset, terms=terms), transform)
    weight, doubt = tiles.terms.split(1, 1)
    return tiles._replace(fine=tiles.fine.detach(), terms=torch.cat([weight, (doubt / 2).exp()], 1))
