"""Networks that assess a restored RGB picture. They serve training, and no model stores them."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import spectral_norm

from vidssl.networks.plain import centred, convolution


class QFCNN(nn.Sequential):
    """Malik and Soundararajan's quality features: 128 numbers of unit length for a picture of any size."""

    def __init__(self) -> None:
        super().__init__(convolution(3, 32))
        for inputs, outputs in pairwise((32, 64, 128, 128)):
            layers = convolution(inputs, outputs, 2), convolution(outputs, outputs), nn.BatchNorm2d(outputs)
            self.extend([*layers, nn.Dropout(0.1), nn.ReLU()])

    def forward(self, pictures: Tensor) -> Tensor:
        return F.normalize(super().forward(centred(pictures)).float().mean((2, 3)))  # type: ignore[no-untyped-call]


class Discriminator(nn.Sequential):
    """How real each patch looks."""

    def __init__(self) -> None:
        super().__init__()
        for inputs, outputs in pairwise((3, 32, 64, 128)):
            self.extend([spectral_norm(convolution(inputs, outputs, 2)), nn.LeakyReLU(0.2)])
        self.append(spectral_norm(convolution(128, 1)))
