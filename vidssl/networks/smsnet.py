"""SMSNet (Malik and Soundararajan 2023): a network for each level of a Laplacian pyramid."""

from torch import Tensor, nn

from vidssl.frames import resize, size_of
from vidssl.networks.evidence import Layout
from vidssl.networks.plain import PlainNet, PlainNetwork, Residual, centred, convolution, silent

# Blocks of three convolutions, and their width.
SIZES = {"paper": (6, 64), "small": (2, 32)}


class _Subband(PlainNetwork):
    """It sees one level of the Gaussian pyramid."""

    def __init__(self, task: Layout, size: str, level: int, normalised_blocks: int) -> None:
        depth, width = SIZES[size]
        super().__init__(task, 3, width, 3 * depth + 2)
        self._level = level
        blocks = (_block(width, block < normalised_blocks) for block in range(depth))
        self.layers = nn.Sequential(convolution(3, width), *blocks, silent(width, 3))

    def at_working_size(self, pictures: Tensor) -> Tensor:
        for _ in range(self._level):
            pictures = _halved(pictures)
        return pictures


class Bandpass(_Subband):
    loss = "l1"

    def __init__(self, task: Layout, size: str, level: int) -> None:
        super().__init__(task, size, level, 0)

    def own_part(self, answer: Tensor) -> Tensor:
        return answer - resize(_halved(answer), size_of(answer))

    def restore(self, view: Tensor) -> Tensor:
        band: Tensor = self.layers(centred(view))
        return band


class Lowpass(_Subband):
    """The first half of its blocks normalise each picture, which takes out its exposure."""

    loss = "l1+ssim"
    sees_whole = True

    def __init__(self, task: Layout, size: str, level: int) -> None:
        super().__init__(task, size, level, SIZES[size][0] // 2)

    def restore(self, view: Tensor) -> Tensor:
        tones: Tensor = self.layers(centred(view))
        return tones.float() + 0.5


def smsnet(task: Layout, size: str, levels: int) -> PlainNet:
    return PlainNet(Lowpass(task, size, levels - 1), *(Bandpass(task, size, level) for level in range(levels - 1)))


def _block(width: int, normalises: bool) -> Residual:
    layers: list[nn.Module] = []
    for _ in range(3):
        # A group for each channel is instance normalisation, and keeps the channels-last layout.
        layers += [convolution(width, width), *[nn.GroupNorm(width, width)] * normalises, nn.ReLU(True)]
    return Residual(*layers)


def _halved(pictures: Tensor) -> Tensor:
    width, height = size_of(pictures)
    return resize(pictures, (-(-width // 2), -(-height // 2)))
