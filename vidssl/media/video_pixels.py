"""A picture of a video, as it was decoded."""

from dataclasses import dataclass
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from vidssl import color
from vidssl.frames import Size
from vidssl.media.fields import field_picture
from vidssl.media.orientation import Orientation
from vidssl.media.pictures import Pixels
from vidssl.media.pixel_layout import Planes
from vidssl.media.video_signal import Signal


@dataclass(frozen=True)
class VideoPixels(Pixels):
    planes: Planes
    signal: Signal
    space: str
    orientation: Orientation
    field: int | None

    @property
    def size(self) -> Size:
        height, width = self.planes[0].shape
        return self.orientation.turn_size((width, height))

    @property
    def nbytes(self) -> int:
        return sum(plane.nbytes for plane in self.planes)

    def rgb(self, device: torch.device) -> Tensor:
        return self._shown(self.signal.to_rgb(self.planes, device), self.space)

    def luma(self, weights: color.LumaWeights, device: torch.device) -> Tensor:
        if self._stores_luma(weights):
            return self._shown(self.signal.to_luma(self.planes, device))
        return super().luma(weights, device)

    def luma_codes(self, weights: color.LumaWeights, levels: tuple[int, int]) -> NDArray[Any] | None:
        as_shown = self.field is None and self.orientation == Orientation() and not self.signal.layout.floating
        return self.planes[0] if as_shown and self._stores_luma(weights) and levels == self.signal.levels else None

    def alpha(self) -> Tensor | None:
        return self._shown(self.signal.to_alpha(self.planes)) if self.signal.layout.alpha else None

    def _stores_luma(self, weights: color.LumaWeights) -> bool:
        return self.space == "display" and (weights == self.signal.luma_weights or self.signal.layout.family == "gray")

    def _shown(self, layers: Tensor, space: str = "display") -> Tensor:
        layers = layers if self.field is None else field_picture(layers, self.field)
        return self.orientation.upright(color.to_display(layers, space))
