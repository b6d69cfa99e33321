"""A small U-Net over a fine and a coarse input. It has no normalisation, so tiles of a picture agree exactly."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

from vidssl.frames import pad_to_multiple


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
        self.multiple = 2 ** (len(widths) - 1)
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

    def forward(self, fine: Tensor, coarse: Tensor) -> tuple[Tensor, Tensor]:
        """The fine outputs, and one coarse channel that is read off the features without shaping them."""
        height, width = coarse.shape[-2:]
        features = pad_to_multiple(self.see_fine(fine) + self.see_coarse(coarse), self.multiple)
        skips = []
        for level, encode in enumerate(self.encoders):
            features = encode(self.downs[level - 1](features) if level else features)
            skips.append(features)
        features = self.decoders[-1](skips.pop())
        for level in reversed(range(len(skips))):
            features = self.decoders[level](F.interpolate(self.ups[level](features), scale_factor=2).add_(skips[level]))
        features = features[..., :height, :width]
        # Planar from here on: with so few channels, channels-last would not vectorise.
        outputs = F.pixel_shuffle(self.head(features).contiguous(), self.stride).float()
        return outputs, self.doubt(features.detach()).float()
