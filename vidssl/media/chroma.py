"""Chroma resampling by factors of two, in pairs of filters where `halve` undoes `double` exactly.

So a picture that is read and written unchanged keeps its chroma planes, however often that happens.
Co-sited samples use the 5/3 wavelet's pair: linear interpolation, and a five-tap low-pass.
Centred samples use the mean of each two, and the parabolic interpolation that preserves that mean.
`dim` is −1 (across) or −2 (down).
"""

import torch
from torch import Tensor

from vidssl.frames import interleave_columns


def double(samples: Tensor, dim: int, length: int, cosited: bool) -> Tensor:
    """Interpolate to `length`, which is twice the samples' or one less."""
    if cosited:
        even, odd = samples, _midpoints(samples, dim)
    else:
        slope = _slope(samples, dim)
        if length % 2:
            slope.narrow(dim, -1, 1).zero_()
        even, odd = samples.add(slope, alpha=-1 / 8), samples.add(slope, alpha=1 / 8)
    doubled = interleave_columns([even, odd]) if dim == -1 else torch.stack([even, odd], dim).flatten(-3, -2)
    return doubled.narrow(dim, 0, length)


def cosite(samples: Tensor, dim: int) -> Tensor:
    """Move samples from the middle of each two pixels to the first of them."""
    return samples.add(_slope(samples, dim), alpha=-1 / 8)


def halve(samples: Tensor, dim: int, cosited: bool) -> Tensor:
    """Filter to half the length, rounded up."""
    even, odd = _alternate(fit(samples, dim, samples.shape[dim] + samples.shape[dim] % 2), dim)
    if not cosited:
        return torch.lerp(even, odd, 0.5)
    even = even.contiguous()
    detail = odd - _midpoints(even, dim)
    halved = torch.add(even, detail, alpha=1 / 4)
    rest = even.shape[dim] - 1
    halved.narrow(dim, 1, rest).add_(detail.narrow(dim, 0, rest), alpha=1 / 4)
    halved.narrow(dim, 0, 1).add_(detail.narrow(dim, 0, 1), alpha=1 / 4)
    return halved


def fit(samples: Tensor, dim: int, length: int) -> Tensor:
    """Cut to `length`, or repeat the last sample up to it."""
    missing = length - samples.shape[dim]
    if missing <= 0:
        return samples.narrow(dim, 0, length)
    return torch.cat([samples, *[samples.narrow(dim, -1, 1)] * missing], dim)


def _alternate(samples: Tensor, dim: int) -> tuple[Tensor, ...]:
    return torch.unflatten(samples, dim, (-1, 2)).unbind(dim)


def _slope(samples: Tensor, dim: int) -> Tensor:
    """Each sample's next neighbour less its previous one."""
    count = samples.shape[dim]
    padded = torch.cat([samples.narrow(dim, 0, 1), samples, samples.narrow(dim, -1, 1)], dim)
    return padded.narrow(dim, 2, count) - padded.narrow(dim, 0, count)


def _midpoints(samples: Tensor, dim: int) -> Tensor:
    count = samples.shape[dim]
    return fit(samples, dim, count + 1).narrow(dim, 1, count).add(samples).mul_(0.5)
