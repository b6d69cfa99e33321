"""Exact conversion between a video frame's planes and RGB. swscale's rounds, clips and drifts."""

from dataclasses import dataclass

import torch
from av.video.reformatter import Colorspace
from torch import Tensor

from vidssl import color
from vidssl.media.chroma import double, fit, halve
from vidssl.media.fields import interleave
from vidssl.media.pixel_layout import PixelLayout, Planes
from vidssl.media.samples import to_floats, to_integers, to_tensor


@dataclass(frozen=True)
class Matrix:
    name: str
    weights: color.LumaWeights
    swscale_code: Colorspace


RGB_MATRIX = 0
MATRICES = {
    1: Matrix("bt709", color.BT709, Colorspace.ITU709),
    4: Matrix("fcc", (0.30, 0.59, 0.11), Colorspace.FCC),
    5: Matrix("bt601", color.BT601, Colorspace.ITU601),
    6: Matrix("bt601", color.BT601, Colorspace.ITU601),
    7: Matrix("smpte240m", (0.212, 0.701, 0.087), Colorspace.SMPTE240M),
    9: Matrix("bt2020", color.BT2020, Colorspace.BT2020),
}
"""By ITU-T H.273 code."""
MATRIX_CODES = {matrix.name: code for code, matrix in MATRICES.items()}


@dataclass(frozen=True)
class Signal:
    """A layout, and what its numbers mean."""

    layout: PixelLayout
    matrix: int
    full_range: bool
    siting: str = "left"
    """FFmpeg's name for the chroma location."""
    interlaced: bool = False

    @property
    def luma_weights(self) -> color.LumaWeights | None:
        return None if self.layout.family == "gbr" else MATRICES[self.matrix].weights

    @property
    def range_code(self) -> int:
        """FFmpeg's."""
        return 2 if self.full_range else 1

    def to_rgb(self, planes: Planes) -> tuple[Tensor, Tensor | None]:
        """RGB (3, H, W) and alpha (1, H, W)."""
        alpha = to_tensor(planes[-1:], self._peak) if self.layout.alpha else None
        if (weights := self.luma_weights) is None:
            return to_tensor([planes[2], planes[0], planes[1]], *self._levels), alpha
        luma = to_tensor(planes[:1], *self._levels)
        if self.layout.family == "gray":
            return luma.repeat(3, 1, 1), alpha
        chroma = self._enlarge(to_tensor(planes[1:3], *self._chroma_levels), *planes[0].shape)
        return color.ycbcr_to_rgb(luma, chroma, weights), alpha

    def to_planes(self, rgb: Tensor, alpha: Tensor | None) -> Planes:
        """The inverse of `to_rgb`. Only the final codes are clipped, so luma survives colours outside the gamut."""
        if (weights := self.luma_weights) is None:
            red, green, blue = self._store(rgb, *self._levels)
            planes = [green, blue, red]
        elif self.layout.family == "gray":
            planes = self._store(color.rgb_to_luma(rgb, weights), *self._levels)
        else:
            luma, chroma = color.rgb_to_ycbcr(rgb, weights)
            planes = self._store(luma, *self._levels) + self._store(self._reduce(chroma), *self._chroma_levels)
        if self.layout.alpha:
            planes += self._store(torch.ones_like(rgb[:1]) if alpha is None else alpha, self._peak, 0)
        return planes

    @property
    def _peak(self) -> int:
        return 1 if self.layout.floating else (1 << self.layout.depth) - 1

    @property
    def _levels(self) -> tuple[int, int]:
        """Scale and offset."""
        extra_bits = self.layout.depth - 8
        return (self._peak, 0) if self.full_range else (219 << extra_bits, 16 << extra_bits)

    @property
    def _chroma_levels(self) -> tuple[int, int]:
        extra_bits = self.layout.depth - 8
        return self._peak if self.full_range else 224 << extra_bits, 128 << extra_bits

    def _store(self, values: Tensor, scale: int, offset: int) -> Planes:
        depth = self.layout.depth
        return list(to_floats(values, depth) if self.layout.floating else to_integers(values, depth, scale, offset))

    def _enlarge(self, chroma: Tensor, height: int, width: int) -> Tensor:
        across, down = self.layout.halvings
        for level in reversed(range(across)):
            chroma = double(chroma, -1, -(-width >> level), "left" in self.siting)
        if not (self.interlaced and down):
            return self._enlarge_down(chroma, height)
        return interleave(*(self._enlarge_down(chroma[:, field::2], (height + 1 - field) // 2) for field in (0, 1)))

    def _enlarge_down(self, chroma: Tensor, height: int) -> Tensor:
        down = self.layout.halvings[1]
        # The bottom field is one chroma row short when the frame's height is not a multiple of four.
        chroma = fit(chroma, -2, -(-height >> down))
        for level in reversed(range(down)):
            chroma = double(chroma, -2, -(-height >> level), "top" in self.siting)
        return chroma

    def _reduce(self, chroma: Tensor) -> Tensor:
        across, down = self.layout.halvings
        if self.interlaced and down:
            top, bottom = (self._reduce_down(chroma[:, field::2]) for field in (0, 1))
            chroma = fit(interleave(top, bottom), -2, -(-chroma.shape[-2] >> down))
        else:
            chroma = self._reduce_down(chroma)
        for _ in range(across):
            chroma = halve(chroma, -1, "left" in self.siting)
        return chroma

    def _reduce_down(self, chroma: Tensor) -> Tensor:
        for _ in range(self.layout.halvings[1]):
            chroma = halve(chroma, -2, "top" in self.siting)
        return chroma
