"""EDSR (Lim et al. 2017): residual blocks without normalisation at the low resolution, then pixel shuffle."""

from torch import Tensor, nn

from vidssl.frames import resize, size_of
from vidssl.networks.evidence import Layout
from vidssl.networks.plain import PlainNetwork, Residual, centred, convolution, silent

# Blocks, their width, and the weight of each one's residual.
SIZES = {"paper": (32, 256, 0.1), "small": (4, 16, 1.0)}


class EDSR(PlainNetwork):
    """It adds to a bicubic enlargement, which the paper's does not. A short run would be spent on learning that."""

    loss = "l1"

    def __init__(self, task: Layout, size: str, scale: int) -> None:
        depth, width, weight = SIZES[size]
        super().__init__(task, 3, width, 2 * depth + 5, scale)
        blocks = (
            Residual(convolution(width, width), nn.ReLU(True), convolution(width, width), weight=weight)
            for _ in range(depth)
        )
        self.detail = nn.Sequential(convolution(3, width), Residual(*blocks, convolution(width, width)))
        for factor in {4: (2, 2), 8: (2, 2, 2)}.get(scale, (scale,)):
            self.detail.extend([convolution(width, width * factor**2), nn.PixelShuffle(factor)])
        self.detail.append(silent(width, 3))

    def restore(self, view: Tensor) -> Tensor:
        detail: Tensor = self.detail(centred(view))
        return resize(view, size_of(detail), "bicubic") + detail
