"""The tensor convention, and the few operations on pictures that every layer shares.

A batch of pictures is (N, C, H, W) float32, display-encoded, nominally 0 to 1 and never clamped.
A size is (width, height). A flow is (N, 2, h, w) at any resolution: for each pixel, the x and y
offset to where it is found in the other picture, in halves of the picture's width and height.

Filters are sums of shifted slices. torch's own kernels for them vectorise over channels, of which pictures have
too few: on a CPU they take five to ten times as long.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain, count, starmap

import torch
from torch import Tensor
from torch.nn import functional as F

Size = tuple[int, int]
# Half way between two pixels, this gives the kernel of torch's and OpenCV's bicubic warps.
CUBIC_SHARPNESS = 0.75
# A few planes of so many pixels stay in a CPU's cache.
STRIP_PIXELS = 2**17


def size_of(pictures: Tensor) -> Size:
    return pictures.shape[-1], pictures.shape[-2]


def in_strips(work: Callable[..., Tensor], *pictures: Tensor) -> Tensor:
    """`work(*pictures)`, where that needs no neighbouring rows. Every height is a multiple of the last one's.

    On a CPU, large pictures go a few rows at a time, which is quicker and takes less memory.
    """
    rows = pictures[-1].shape[-2]
    step = max(STRIP_PIXELS * rows // max(math.prod(size_of(each)) for each in pictures), 1)
    if step >= rows or not pictures[0].is_cpu:
        return work(*pictures)
    strips = zip(*(each.split(step * each.shape[-2] // rows, -2) for each in pictures), strict=True)
    first = work(*next(strips))
    *leading, height, width = first.shape
    layout = torch.contiguous_format if first.ndim != 4 or first.is_contiguous() else torch.channels_last
    whole = torch.empty(*leading, height * rows // step, width, dtype=first.dtype, memory_format=layout)
    for top, part in zip(count(0, height), chain([first], starmap(work, strips))):
        whole[..., top : top + height, :] = part
    return whole


def resize(pictures: Tensor, size: Size, mode: str = "bilinear") -> Tensor:
    """`mode` is "bilinear" or "bicubic". Shrinking is antialiased. Enlarging takes no gradients."""
    width, height = size_of(pictures)
    if (width, height) == size:
        return pictures
    up, down = size[0] // width, width // size[0]
    if (width * up, height * up) == size:
        phases = _phases(up, mode)
        padded = _pad(pictures, len(phases[0]) // 2)
        wide = interleave_columns([filter_along(padded, -1, taps) for taps in phases])
        rows = wide.new_empty(*pictures.shape[:-1], up, size[0])
        for phase, taps in enumerate(phases):
            filter_along(wide, -2, taps, out=rows[..., phase, :])
        return rows.flatten(-3, -2)
    if mode == "bilinear" and (size[0] * down, size[1] * down) == (width, height):
        rim = down // 2
        taps = [_weight((tap - rim + 0.5) / down - 0.5, mode) / down for tap in range(down + 2 * rim)]
        return filter_along(filter_along(_pad(pictures, rim), -2, taps, down), -1, taps, down)
    return F.interpolate(pictures, size[::-1], mode=mode, antialias=True)


def _weight(offset: float, mode: str) -> float:
    """The triangle, or Catmull and Rom's cubic."""
    x = abs(offset)
    if mode == "bilinear":
        return max(1 - x, 0)
    return (1.5 * x - 2.5) * x * x + 1 if x < 1 else -0.5 * (x - 1) * max(2 - x, 0) ** 2


@lru_cache
def _phases(factor: int, mode: str) -> list[list[float]]:
    """For each of the large pixels within a small one, the weights of that one and its neighbours."""
    reach = 1 if mode == "bilinear" else 2
    offsets = [(phase + 0.5) / factor - 0.5 for phase in range(factor)]
    return [[_weight(tap - offset, mode) for tap in range(-reach, reach + 1)] for offset in offsets]


def filter_along(
    pictures: Tensor, dim: int, taps: Sequence[float], stride: int = 1, out: Tensor | None = None
) -> Tensor:
    """The weighted sum of each whole window along an axis."""
    slices = pictures.unfold(dim, len(taps), stride).unbind(-1)
    (first, weight), *others = ((shifted, tap) for shifted, tap in zip(slices, taps, strict=True) if tap)
    total = torch.mul(first, weight, out=out)
    for shifted, weight in others:
        total.add_(shifted, alpha=weight)
    return total


def interleave_columns(parts: Sequence[Tensor]) -> Tensor:
    """A column of each part in turn."""
    if len(parts) == 1:
        return parts[0]
    if len(parts) % 2:
        return torch.stack(list(parts), -1).flatten(-2)
    # Complex numbers are interleaved pairs, and making them is eight times as fast as stacking.
    even, odd = (interleave_columns(parts[first::2]).float() for first in (0, 1))
    return torch.view_as_real(torch.complex(even, odd)).flatten(-2)


def _pad(pictures: Tensor, rim: int) -> Tensor:
    return F.pad(pictures, (rim,) * 4, mode="replicate")


def pool(pictures: Tensor, factor: int) -> Tensor:
    """The mean of each block; those at the right and bottom edges may be partial."""
    if factor == 1:
        return pictures
    for dim in (-2, -1):
        whole, rest = divmod(pictures.shape[dim], factor)
        parts = [filter_along(pictures, dim, [1 / factor] * factor, factor)] if whole else []
        if rest:
            parts.append(pictures.narrow(dim, whole * factor, rest).mean(dim, keepdim=True))
        pictures = torch.cat(parts, dim) if rest else parts[0]
    return pictures


def unpool(pictures: Tensor, factor: int, size: Size) -> Tensor:
    """Enlarge what `pool` made of a picture of this size."""
    width, height = size_of(pictures)
    return resize(pictures, (width * factor, height * factor))[..., : size[1], : size[0]]


def pad_to_multiple(pictures: Tensor, multiple: int) -> Tensor:
    right, bottom = (-side % multiple for side in size_of(pictures))
    return F.pad(pictures, (0, right, 0, bottom), mode="replicate") if right or bottom else pictures


def box_blur(pictures: Tensor, radius: int) -> Tensor:
    taps = [1 / (2 * radius + 1)] * (2 * radius + 1)
    return filter_along(filter_along(_pad(pictures, radius), -2, taps), -1, taps)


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
    """On a CPU, torch gives each picture of a batch one thread, so a lone picture is sampled as a batch of bands."""
    grid, lone = positions.movedim(1, -1), pictures.is_cpu and len(pictures) == 1
    if (bands := math.gcd(grid.shape[1], torch.get_num_threads()) if lone else 1) == 1:
        return F.grid_sample(pictures, grid, mode, "border", align_corners=False)
    copies, grids = pictures.expand(bands, *pictures.shape[1:]), grid[0].unflatten(0, (bands, -1))
    return F.grid_sample(copies, grids, mode, "border", align_corners=False).movedim(0, 1).flatten(1, 2)[None]


def warp(pictures: Tensor, flow: Tensor, mode: str = "bilinear") -> Tensor:
    """Carry the pictures that the flow points at to the picture that it starts from."""
    return sample(pictures, flow_to_positions(flow, size_of(pictures)), mode)


def quick_warp(pictures: Tensor, flow: Tensor) -> Tensor:
    """A bicubic `warp` in a third of the time, for flows that hardly stretch or pictures with little fine detail.

    It samples linearly, and then sharpens each pixel by as much as that blurred it.
    """
    size = size_of(pictures)
    flow = resize(flow, size)
    warped = sample(pictures, flow + pixel_centres(size, flow.device))
    for dim, side, offsets in zip((-1, -2), size, flow.split(1, 1), strict=True):
        if side > 2:
            before, inner, after = warped.unfold(dim, 3, 1).unbind(-1)
            between = (offsets.narrow(dim, 1, side - 2) * (side / 2)).abs_().frac_()
            blur = between.addcmul_(between, between, value=-1)
            inner.addcmul_(blur, (before + after).sub_(inner, alpha=2), value=-CUBIC_SHARPNESS)
    return warped


def inside(positions: Tensor) -> Tensor:
    """(N, 1, H, W): 1 where a position lies in the picture, else 0."""
    return (positions.abs().amax(1, keepdim=True) <= 1).to(positions.dtype)
