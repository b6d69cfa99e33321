"""One picture, whose pixels stay in their smallest form until somebody needs them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from vidssl.color import LumaWeights, rgb_to_luma
from vidssl.devices import CPU
from vidssl.frames import Size, size_of, unpool


class Pixels(ABC):
    """Converted anew at each call, on the device that is named."""

    @property
    @abstractmethod
    def size(self) -> Size: ...

    @property
    @abstractmethod
    def nbytes(self) -> int:
        """That are held meanwhile."""

    @abstractmethod
    def rgb(self, device: torch.device) -> Tensor: ...

    def luma(self, weights: LumaWeights, device: torch.device) -> Tensor:
        return rgb_to_luma(self.rgb(device), weights)

    def luma_codes(self, weights: LumaWeights, levels: tuple[int, int]) -> NDArray[Any] | None:
        """The luma as integers at this scale and offset, if that is just how it is stored. Not to be changed."""
        return None


@dataclass(frozen=True)
class Picture:
    """One moment: a progressive frame, or one field of an interlaced frame at full height."""

    index: int
    """Counts pictures from 0 in display order."""
    pixels: Tensor | Pixels
    alpha: Tensor | None = None
    """(1, H, W) float32."""

    @property
    def size(self) -> Size:
        return size_of(self.pixels) if isinstance(self.pixels, Tensor) else self.pixels.size

    @property
    def nbytes(self) -> int:
        return self.pixels.nbytes + (0 if self.alpha is None else self.alpha.nbytes)

    @cached_property
    def rgb(self) -> Tensor:
        """(3, H, W) float32, upright and display-encoded. 0 to 1 is nominal: nothing is clamped."""
        return self.rgb_on(self.pixels.device if isinstance(self.pixels, Tensor | Tinted) else CPU)

    def rgb_on(self, device: torch.device) -> Tensor:
        """The same on a device, and not kept."""
        return self.pixels.to(device) if isinstance(self.pixels, Tensor) else self.pixels.rgb(device)

    def luma_on(self, device: torch.device, weights: LumaWeights) -> Tensor:
        """(1, H, W)."""
        if isinstance(self.pixels, Tensor):
            return rgb_to_luma(self.rgb_on(device), weights)
        return self.pixels.luma(weights, device)


@dataclass(frozen=True)
class Tinted(Pixels):
    """Another picture's luma under a colour of lower resolution, which a YCbCr video can take without any RGB."""

    under: Picture
    weights: LumaWeights
    tint: Tensor
    """(3, h, w): what is added to red, green and blue. It has no luma."""
    reduction: int

    @property
    def size(self) -> Size:
        return self.under.size

    @property
    def nbytes(self) -> int:
        return self.under.nbytes + self.tint.nbytes

    @property
    def device(self) -> torch.device:
        return self.tint.device

    def rgb(self, device: torch.device) -> Tensor:
        return unpool(self.tint[None].to(device), self.reduction, self.size)[0] + self.under.luma_on(
            device, self.weights
        )
