"""Planar pixel formats. Every other format is rearranged into one of these, without loss."""

from dataclasses import dataclass
from typing import Any, Literal

import av
import numpy as np
from numpy.typing import NDArray

Planes = list[NDArray[Any]]
_SUBSAMPLINGS = {(0, 0): "444", (1, 0): "422", (1, 1): "420", (0, 1): "440", (2, 0): "411", (2, 2): "410"}


@dataclass(frozen=True)
class PixelLayout:
    family: Literal["yuv", "gray", "gbr"]
    depth: int = 8
    halvings: tuple[int, int] = (0, 0)
    """How often chroma is halved across and down."""
    alpha: bool = False
    floating: bool = False

    @classmethod
    def holding(cls, pixel_format: av.VideoFormat) -> "PixelLayout":
        """The planar layout with room for everything in a format."""
        name, components = pixel_format.name, pixel_format.components
        alpha = any(component.is_alpha for component in components) and not pixel_format.has_palette
        depth = max(8, *(component.bits for component in components))
        if "f16" in name or "f32" in name:
            return cls("gbr", 32, alpha=alpha, floating=True)
        if pixel_format.is_bayer or name.startswith("xyz"):
            return cls("gbr", 16)
        if pixel_format.is_rgb or pixel_format.has_palette or len(components) == 2:
            return cls("gbr", min(depth, 16), alpha=alpha)
        if len(components) == 1:
            return cls("gray", min(depth, 16))
        across, down = (4 // length // 2 for length in (pixel_format.chroma_width(4), pixel_format.chroma_height(4)))
        return cls("yuv", depth, (across, down), alpha)

    @property
    def name(self) -> str:
        """FFmpeg's."""
        bits = "" if self.depth == 8 else f"{'f' * self.floating}{self.depth}le"
        if self.family == "gray":
            return f"gray{bits}"
        subsampling = _SUBSAMPLINGS[self.halvings] if self.family == "yuv" else ""
        return f"{self.family}{'a' * self.alpha}{subsampling}p{bits}"

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype("<f4" if self.floating else "u1" if self.depth == 8 else "<u2")

    def planes(self, frame: av.VideoFrame) -> Planes:
        """Views of a frame in this layout, without the padding of their rows."""
        views = []
        for plane in frame.planes:
            rows = np.frombuffer(memoryview(plane), self.dtype).reshape(plane.height, -1)
            views.append(rows[:, : plane.width])
        return views

    def frame(self, planes: Planes) -> av.VideoFrame:
        height, width = planes[0].shape
        frame = av.VideoFrame(width, height, self.name)
        for target, plane in zip(self.planes(frame), planes, strict=True):
            np.copyto(target, plane, casting="unsafe")
        return frame
