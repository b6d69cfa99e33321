"""The tensor convention, and the few operations on pictures that every layer shares.

A batch of pictures is (N, C, H, W) float32, display-encoded, nominally 0 to 1 and never clamped.
A size is (width, height). A flow is (N, 2, h, w) at any resolution: for each pixel, the x and y
offset to where it is found in the other picture, in halves of the picture's width and height.
"""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional as F

Size = tuple[int, int]


def size_of(pictures: Tensor) -> Size:
    return pictures.shape[-1], pictures.shape[-2]


def resize(pictures: Tensor, size: Size, mode: str = "bilinear") -> Tensor:
    if size_of(pictures) == size:
        return pictures
    # Enlarging needs no antialiasing, but that kernel is separable and up to three times as fast.
    return F.interpolate(pictures, size[::-1], mode=mode, antialias=True)


def pool(pictures: Tensor, factor: int) -> Tensor:
    """The mean of each block; those at the right and bottom edges may be partial."""
    return pictures if factor == 1 else F.avg_pool2d(pictures, factor, ceil_mode=True)


def unpool(pictures: Tensor, factor: int, size: Size) -> Tensor:
    """Enlarge what `pool` made of a picture of this size."""
    width, height = size_of(pictures)
    return resize(pictures, (width * factor, height * factor))[..., : size[1], : size[0]]


def pad_to_multiple(pictures: Tensor, multiple: int) -> Tensor:
    right, bottom = (-side % multiple for side in size_of(pictures))
    return F.pad(pictures, (0, right, 0, bottom), mode="replicate") if right or bottom else pictures


def box_blur(pictures: Tensor, radius: int) -> Tensor:
    channels, taps = pictures.shape[1], 2 * radius + 1
    kernel = pictures.new_full((channels, 1, 1, taps), 1 / taps)
    padded = F.pad(pictures, (radius,) * 4, mode="replicate")
    return F.conv2d(F.conv2d(padded, kernel, groups=channels), kernel.transpose(2, 3), groups=channels)


def power(pictures: Tensor) -> Tensor:
    """The mean square over the channels: (N, 1, H, W)."""
    return pictures.square().mean(1, keepdim=True)


def mix_channels(matrix: Tensor, pictures: Tensor) -> Tensor:
    """Multiply every pixel by an (out, in) matrix."""
    return (matrix @ pictures.flatten(2)).view(len(pictures), -1, *pictures.shape[2:])


@lru_cache(maxsize=8)
def pixel_centres(size: Size, device: torch.device) -> Tensor:
    """(1, 2, H, W): x and y, from −1 at one edge of the picture to 1 at the other."""
    with torch.inference_mode(False):
        x, y = ((2 * torch.arange(side, device=device) + 1) / side - 1 for side in size)
        return torch.stack(torch.meshgrid(x, y, indexing="xy"))[None]


def flow_to_positions(flow: Tensor, size: Size) -> Tensor:
    return resize(flow, size) + pixel_centres(size, flow.device)


def sample(pictures: Tensor, positions: Tensor, mode: str = "bilinear") -> Tensor:
    return F.grid_sample(pictures, positions.movedim(1, -1), mode, "border", align_corners=False)


def warp(pictures: Tensor, flow: Tensor, mode: str = "bilinear") -> Tensor:
    """Carry the pictures that the flow points at to the picture that it starts from."""
    return sample(pictures, flow_to_positions(flow, size_of(pictures)), mode)


def inside(positions: Tensor) -> Tensor:
    """(N, 1, H, W): 1 where a position lies in the picture, else 0."""
    return (positions.abs().amax(1, keepdim=True) <= 1).to(positions.dtype)
