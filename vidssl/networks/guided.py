"""The default network: a U-Net that mixes its candidates and adds what none of them has."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vidssl.frames import pad_to_multiple
from vidssl.networks.evidence import Answer, Evidence, Layout


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.second = nn.Conv2d(width, width, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        mixed: Tensor = self.second(F.relu_(self.first(features))).add_(features)
        return mixed


class GuidedNet(nn.Module):
    """Untrained, it mixes the candidates by their trust. It has no normalisation, so tiles agree exactly."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout = layout
        widths, cell = layout.widths, layout.stride**2
        self.multiple = 2 ** (len(widths) - 1)
        """The coarse size is padded to a multiple of this."""
        self.reach = 8 * self.multiple
        """No coarse pixel further away than this affects the answer."""
        self.see_fine = nn.Conv2d(
            layout.candidates * layout.channels + layout.views, widths[0], layout.stride, layout.stride
        )
        self.see_coarse = nn.Conv2d(layout.candidates + layout.cues, widths[0], 1)
        self.encoders = nn.ModuleList(Block(width) for width in widths)
        self.decoders = nn.ModuleList(Block(width) for width in widths)
        self.downs = nn.ModuleList(nn.Conv2d(fine, coarse, 2, 2) for fine, coarse in pairwise(widths))
        self.ups = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.outputs = (layout.candidates, layout.channels, layout.channels)
        self.head = nn.Conv2d(widths[0], sum(self.outputs) * cell, 1)
        self.doubt = nn.Sequential(nn.Conv2d(widths[0], 16, 1), nn.ReLU(), nn.Conv2d(16, 1, 1))
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)

    def forward(self, evidence: Evidence) -> Answer:
        layout = self.layout
        height, width = evidence.coarse.shape[-2:]
        trust = evidence.coarse[:, : layout.candidates]
        cues = torch.cat([trust.clamp(min=-6) / 3, evidence.coarse[:, layout.candidates :]], 1)
        seen = self.see_fine(evidence.fine * layout.gain) + self.see_coarse(cues)
        features = self._u_net(pad_to_multiple(seen, self.multiple))[..., :height, :width]
        # Planar layout from here on: with so few channels, channels-last would not vectorise.
        outputs = F.pixel_shuffle(self.head(features).contiguous(), layout.stride).float()
        gates, own, residual = outputs.split(self.outputs, 1)
        offset = mix_candidates(layout, evidence, gates, own / layout.gain) + residual / layout.gain
        doubt = self.doubt(features.detach()).float() * 2 - 2 * math.log(4 * layout.gain)
        return Answer(offset, doubt)

    def _u_net(self, features: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for level, encode in enumerate(self.encoders):
            features = encode(self.downs[level - 1](features) if level else features)
            skips.append(features)
        decoded: Tensor = self.decoders[-1](skips.pop())
        for level in reversed(range(len(skips))):
            decoded = self.decoders[level](F.interpolate(self.ups[level](decoded), scale_factor=2).add_(skips[level]))
        return decoded


def mix_candidates(layout: Layout, evidence: Evidence, gates: Tensor | float = 0, own: Tensor | float = 0) -> Tensor:
    """Weigh the candidates, and a proposal of one's own, by their trust and the gates."""
    trust = F.interpolate(evidence.coarse[:, : layout.candidates].float(), scale_factor=layout.stride)
    odds: Tensor = (trust + 2 * gates).clamp(max=30).exp()
    offsets: Tensor = evidence.fine[:, : layout.candidates * layout.channels].unflatten(1, (-1, layout.channels))
    return ((odds[:, :, None] * offsets).sum(1) + own).div(odds.sum(1, keepdim=True) + 1)
