"""Exact conversion between a video frame's planes and RGB. swscale's rounds, clips and drifts."""

from dataclasses import dataclass

import torch
from av.video.reformatter import Colorspace
from torch import Tensor

from vidssl import color
from vidssl.devices import CPU
from vidssl.frames import unpool
from vidssl.media.chroma import cosite, double, fit, halve
from vidssl.media.fields import interleave
from vidssl.media.pictures import Pixels, Tinted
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

    def to_rgb(self, planes: Planes, device: torch.device = CPU) -> Tensor:
        """(3, H, W)."""
        if (weights := self.luma_weights) is None:
            return to_tensor([planes[2], planes[0], planes[1]], *self.levels, device)
        luma = self.to_luma(planes, device)
        if self.layout.family == "gray":
            return luma.repeat(3, 1, 1)
        chroma = self._enlarge(to_tensor(planes[1:3], *self._chroma_levels, device), *planes[0].shape)
        return color.ycbcr_to_rgb(luma, chroma, weights)

    def to_luma(self, planes: Planes, device: torch.device) -> Tensor:
        """(1, H, W), where there is a plane of it."""
        return to_tensor(planes[:1], *self.levels, device)

    def to_alpha(self, planes: Planes) -> Tensor:
        """(1, H, W), where there is a plane of it."""
        return to_tensor(planes[-1:], self._peak)

    def to_planes(self, pixels: Tensor | Tinted, alpha: Tensor | None) -> Planes:
        """The inverse of `to_rgb`. Only the final codes are clipped, so luma survives colours outside the gamut."""
        if isinstance(pixels, Tinted):
            assert pixels.weights == self.luma_weights and self.layout.family == "yuv" and not self.interlaced
            planes = self._luma_of(pixels) + self._store(self._chroma_of(pixels), *self._chroma_levels)
        elif (weights := self.luma_weights) is None:
            red, green, blue = self._store(pixels, *self.levels)
            planes = [green, blue, red]
        elif self.layout.family == "gray":
            planes = self._store(color.rgb_to_luma(pixels, weights), *self.levels)
        else:
            luma, chroma = color.rgb_to_ycbcr(pixels, weights)
            planes = self._store(luma, *self.levels) + self._store(self._reduce(chroma), *self._chroma_levels)
        if self.layout.alpha:
            planes += self._store(torch.ones(1, *planes[0].shape) if alpha is None else alpha, self._peak, 0)
        return planes

    def _luma_of(self, tinted: Tinted) -> Planes:
        under = tinted.under.pixels
        if isinstance(under, Pixels) and (codes := under.luma_codes(tinted.weights, self.levels)) is not None:
            return [codes]
        return self._store(tinted.under.luma_on(tinted.device, tinted.weights), *self.levels)

    def _chroma_of(self, tinted: Tinted) -> Tensor:
        """4:2:0 is reached without going through the full size."""
        small, (width, height) = color.rgb_to_ycbcr(tinted.tint, tinted.weights)[1][None], tinted.size
        if self.layout.halvings != (1, 1) or tinted.reduction % 2:
            return self._reduce(unpool(small, tinted.reduction, tinted.size)[0])
        chroma = unpool(small, tinted.reduction // 2, (-(-width // 2), -(-height // 2)))[0]
        for dim, edge in ((-1, "left"), (-2, "top")):
            chroma = cosite(chroma, dim) if edge in self.siting else chroma
        return chroma

    @property
    def _peak(self) -> int:
        return 1 if self.layout.floating else (1 << self.layout.depth) - 1

    @property
    def levels(self) -> tuple[int, int]:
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
