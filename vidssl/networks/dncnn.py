"""DnCNN (Zhang et al. 2017), in its blind form for colour: a plain stack that predicts the noise."""

from torch import Tensor, nn

from vidssl.networks.evidence import Layout
from vidssl.networks.plain import PlainNetwork, centred, convolution, normalised, silent

# Layers, and their width.
SIZES = {"paper": (20, 64), "small": (6, 32)}


class DnCNN(PlainNetwork):
    loss = "l2"

    def __init__(self, task: Layout, size: str) -> None:
        depth, width = SIZES[size]
        super().__init__(task, 3, width, depth)
        middle = (normalised(width, width) for _ in range(depth - 2))
        self.noise = nn.Sequential(convolution(3, width), nn.ReLU(True), *middle, silent(width, 3))

    def restore(self, view: Tensor) -> Tensor:
        noise: Tensor = self.noise(centred(view))
        return view - noise
