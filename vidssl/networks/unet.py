"""A small U-Net over a fine and a coarse input. It has no normalisation, so tiles of a picture agree exactly."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vidssl.frames import in_strips, pad_to_multiple


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.second = nn.Conv2d(width, width, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        mixed: Tensor = self.second(F.relu_(self.first(features))).add_(features)
        return mixed


class UNet(nn.Module):
    """All the work is done at the coarse resolution and below. Untrained, its fine output is zero."""

    def __init__(self, fine: int, coarse: int, outputs: int, stride: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.stride = stride
        self.multiple: int = 2 ** (len(widths) - 1)
        """The coarse size is padded to a multiple of this."""
        self.see_fine = nn.Conv2d(fine, widths[0], stride, stride)
        self.see_coarse = nn.Conv2d(coarse, widths[0], 1)
        self.encoders = nn.ModuleList(Block(width) for width in widths)
        self.decoders = nn.ModuleList(Block(width) for width in widths)
        self.downs = nn.ModuleList(nn.Conv2d(upper, lower, 2, 2) for upper, lower in pairwise(widths))
        self.ups = nn.ModuleList(nn.Conv2d(lower, upper, 1) for upper, lower in pairwise(widths))
        self.head = nn.Conv2d(widths[0], outputs * stride**2, 1)
        self.doubt = nn.Sequential(nn.Conv2d(widths[0], 16, 1), nn.ReLU(), nn.Conv2d(16, 1, 1))
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)

    def features(self, fine: Tensor, coarse: Tensor, gain: float) -> Tensor:
        """At the coarse size. The fine input counts `gain` times."""
        height, width = coarse.shape[-2:]
        weight = self.see_fine.weight * gain

        def see(fine: Tensor, coarse: Tensor) -> Tensor:
            # A sum of two layouts or types is ten times as slow. One channel has no layout, and padding gives float32.
            seen = F.conv2d(fine.float(), weight, self.see_fine.bias, self.stride)
            return seen.add_(self.see_coarse(coarse.float().to(memory_format=torch.channels_last)))

        seen = in_strips(see, fine, coarse)
        features = pad_to_multiple(seen, self.multiple).to(seen.dtype)
        skips = []
        for level, encode in enumerate(self.encoders):
            features = encode(self.downs[level - 1](features) if level else features)
            skips.append(features)
        decoded: Tensor = self.decoders[-1](skips.pop())
        for level in reversed(range(len(skips))):
            decoded = self.decoders[level](F.interpolate(self.ups[level](decoded), scale_factor=2).add_(skips.pop()))
        return decoded[..., :height, :width]

    def outputs(self, features: Tensor) -> Tensor:
        """At the fine size."""
        outputs: Tensor = _Shuffle.apply(self.head(features), self.stride)  # type: ignore[no-untyped-call]
        return outputs

    def read_doubt(self, features: Tensor) -> Tensor:
        """One coarse channel, which does not shape the features."""
        doubt: Tensor = self.doubt(features.detach()).float()
        return doubt


class _Shuffle(torch.autograd.Function):
    """`pixel_shuffle` in a tenth of its time, to float32 planes: so few channels would not vectorise as the last.

    Values that stay neighbours are moved together, as one wide integer.
    """

    @staticmethod
    def forward(ctx: Any, features: Tensor, stride: int) -> Tensor:
        ctx.stride, ctx.dtype = stride, features.dtype
        count, _, height, width = features.shape
        runs = _widened(features.permute(0, 2, 3, 1).reshape(count, height, width, -1, stride, stride))
        planes = runs.permute(0, 3, 1, 4, 2, 5).flatten().view(features.dtype)
        return planes.float().view(count, -1, height * stride, width * stride)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return F.pixel_unshuffle(gradient.to(ctx.dtype), ctx.stride), None


def _widened(runs: Tensor) -> Tensor:
    size, kinds = runs.shape[-1] * runs.element_size(), (torch.int64, torch.int32, torch.int16)
    return runs.contiguous().view(next(kind for kind in kinds if size % kind.itemsize == 0))
