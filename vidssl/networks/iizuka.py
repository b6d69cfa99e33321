"""The colouring network of Iizuka et al. (2016): local features, fused with those of the whole picture."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vidssl.frames import pad_to_multiple, resize, size_of
from vidssl.networks.evidence import Layout
from vidssl.networks.plain import PlainNetwork, centred, normalised, silent

# The first layer's width, the side that pictures are scaled to, and the side that the global branch sees.
SIZES = {"paper": (64, 256, 224), "small": (16, 112, 96)}


class Iizuka(PlainNetwork):
    """Without the branch that classifies the scene, for which a film has no labels.

    Pictures are scaled to a square of which a tile is the most part, so that the global branch sees much the same in
    training as in rendering.
    """

    loss = "l2"
    sees_whole = True

    def __init__(self, task: Layout, size: str) -> None:
        unit, self._side, self._global_side = SIZES[size]
        super().__init__(task, 1, unit, self._side)
        widths = 1, unit, 2 * unit, 2 * unit, 4 * unit, 4 * unit, 8 * unit
        self.low = nn.Sequential(*(normalised(*pair, 2 - place % 2) for place, pair in enumerate(pairwise(widths))))
        self.middle = nn.Sequential(normalised(8 * unit, 8 * unit), normalised(8 * unit, 4 * unit))
        self.whole = nn.Sequential(*(normalised(8 * unit, 8 * unit, stride) for stride in (2, 1, 2, 1)), nn.Flatten())
        for pair in pairwise((8 * unit * (self._global_side // 32) ** 2, 16 * unit, 8 * unit, 4 * unit)):
            self.whole.extend([nn.Linear(*pair), nn.ReLU(True)])
        self.colour = nn.Sequential(
            nn.Conv2d(8 * unit, 4 * unit, 1),
            nn.ReLU(True),
            normalised(4 * unit, 2 * unit),
            nn.Upsample(scale_factor=2),
            normalised(2 * unit, unit),
            normalised(unit, unit),
            nn.Upsample(scale_factor=2),
            normalised(unit, unit // 2),
            silent(unit // 2, 2),
        )

    def at_working_size(self, pictures: Tensor) -> Tensor:
        return resize(pictures, (self._side, self._side))

    def restore(self, view: Tensor) -> Tensor:
        grey, square = pad_to_multiple(view, 8), (self._global_side, self._global_side)
        low = self.low(centred(grey))
        local = self.middle(low)
        whole = self.whole(low if size_of(grey) == square else self.low(centred(resize(view, square))))
        chroma = self.colour(torch.cat([local, whole[..., None, None].expand_as(local)], 1)).float().sigmoid() - 0.5
        enlarged: Tensor = F.interpolate(chroma, scale_factor=2, mode="bilinear")
        return enlarged[..., : view.shape[2], : view.shape[3]]
