"""What the papers' networks share. They see one picture and no guides, and give the whole answer, not an offset."""

import math

import torch
from torch import Tensor, nn

from vidssl.frames import Size, resize, size_of
from vidssl.networks.base import Network, Solo
from vidssl.networks.evidence import Answer, Evidence, Layout
from vidssl.networks.inference import SMALLEST_TILE, infer

# In a layer's output for one tile of a picture. It bounds the memory that rendering needs.
MOST_ACTIVATIONS = 2**25


class PlainNetwork(Network):
    """The view is its coarse evidence, and it has no fine evidence."""

    log_error: Tensor
    sees_whole = False
    """Every pixel bears on every other, so a picture cannot be answered in tiles."""

    def __init__(self, task: Layout, view_channels: int, width: int, reach: int, scale: int = 1) -> None:
        super().__init__()
        self.layout = Layout(task.channels, 0, 0, view_channels, scale, task.gain, (width,))
        self.inputs, self.reach = (0, view_channels), reach
        self.register_buffer("log_error", torch.tensor(math.log(1e-3)))

    def restore(self, view: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, evidence: Evidence) -> Answer:
        view = evidence.coarse.float()
        return Answer(self.restore(view).float().contiguous(), self.log_error + torch.zeros_like(view[:, :1]))

    def note_errors(self, errors: Tensor) -> None:
        self.log_error.lerp_((errors.square().mean() + 1e-8).log(), 0.05)

    def answer(self, view: Tensor, flips: int) -> Answer:
        """For a whole view, at the working size."""
        view, scale = self.at_working_size(view), self.layout.stride
        width, height = size = size_of(view)
        tile = max(math.isqrt(MOST_ACTIVATIONS // self.layout.widths[0]) // scale, SMALLEST_TILE)
        evidence = plain_evidence(view, scale)
        return infer(self, evidence, (width * scale, height * scale), flips, max(size) if self.sees_whole else tile)


class PlainNet(Solo):
    """The student answers at the lowest resolution. Each assistant, from the last, adds finer detail."""

    network: PlainNetwork

    def __init__(self, network: PlainNetwork, *assistants: PlainNetwork) -> None:
        super().__init__(network)
        self.finer = nn.ModuleList(assistants)

    @property
    def assistants(self) -> list[PlainNetwork]:
        return [each for each in self.finer if isinstance(each, PlainNetwork)]

    def answer(self, view: Tensor, size: Size, flips: int) -> Answer:
        """The doubt is one number."""
        whole, doubt = self.network.answer(view, flips)
        doubt = doubt.mean((2, 3), keepdim=True)
        for assistant in reversed(self.assistants):
            detail = assistant.answer(view, flips).offset
            whole, doubt = resize(whole, size_of(detail)) + detail, doubt.logaddexp(assistant.log_error)
        return Answer(resize(whole, size), doubt)


def plain_evidence(view: Tensor, scale: int) -> Evidence:
    width, height = size_of(view)
    return Evidence(view.new_empty(len(view), 0, height * scale, width * scale), view)


def convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, stride, 1)


def normalised(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    """Convolution, batch normalisation and ReLU."""
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True))


def silent(inputs: int, outputs: int) -> nn.Conv2d:
    """A last convolution, which says nothing until it is trained."""
    layer = convolution(inputs, outputs)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def centred(view: Tensor) -> Tensor:
    return (view - 0.5).contiguous(memory_format=torch.channels_last)


class Residual(nn.Sequential):
    def __init__(self, *layers: nn.Module, weight: float = 1) -> None:
        super().__init__(*layers)
        self._weight = weight

    def forward(self, features: Tensor) -> Tensor:
        return features.add(super().forward(features).to(features.dtype), alpha=self._weight)  # type: ignore[no-untyped-call]
