"""Colour arithmetic on float tensors shaped (..., 3, H, W). Nothing is clamped, so every step can be undone."""

import math

import torch
from torch import Tensor

from vidssl.devices import constant
from vidssl.frames import in_strips

LumaWeights = tuple[float, float, float]

BT601: LumaWeights = (0.299, 0.587, 0.114)
BT709: LumaWeights = (0.2126, 0.7152, 0.0722)
BT2020: LumaWeights = (0.2627, 0.678, 0.0593)

# The slope of the sRGB curve at white, where the logarithmic shoulder joins it.
_SHOULDER = 1.055 / 2.4
# Cineon printing density, in 10-bit codes.
_LOG_WHITE, _LOG_DECADE = 685, 300
_LOG_BLACK: float = 10 ** ((95 - _LOG_WHITE) / _LOG_DECADE)


# The matrices are written as sums: a matrix product would lose bits under autocast or TF32.
def rgb_to_luma(rgb: Tensor, weights: LumaWeights) -> Tensor:
    """(..., 1, H, W)."""
    red, green, blue = torch.split(rgb, 1, dim=-3)
    return (red * weights[0]).add_(green, alpha=weights[1]).add_(blue, alpha=weights[2])


def rgb_to_ycbcr(rgb: Tensor, weights: LumaWeights) -> tuple[Tensor, Tensor]:
    """Luma (..., 1, H, W) from 0 to 1, and Cb and Cr (..., 2, H, W) from −0.5 to 0.5."""
    luma = rgb_to_luma(rgb, weights)
    chroma = torch.cat([rgb[..., 2:, :, :], rgb[..., :1, :, :]], dim=-3).sub_(luma)
    scales = constant((0.5 / (1 - weights[2]), 0.5 / (1 - weights[0])), chroma.device)
    return luma, chroma.mul_(scales.view(2, 1, 1))


def ycbcr_to_rgb(luma: Tensor, chroma: Tensor, weights: LumaWeights) -> Tensor:
    """The inverse of `rgb_to_ycbcr`."""
    red, green, blue = weights
    from_cb = constant((0, -2 * (1 - blue) * blue / green, 2 * (1 - blue)), chroma.device).view(3, 1, 1)
    from_cr = constant((2 * (1 - red), -2 * (1 - red) * red / green, 0), chroma.device).view(3, 1, 1)
    cb, cr = chroma.split(1, dim=-3)
    return torch.addcmul(luma, cb, from_cb).addcmul_(cr, from_cr)


def linear_to_display(linear: Tensor) -> Tensor:
    """The sRGB curve from 0 to 1, logarithmic above that so that highlights stay small, and mirrored below 0."""
    size = linear.abs()
    log = size.clamp(min=0.0031308).log_()
    curve = log.clamp(max=0).div_(2.4).exp_().mul_(1.055).sub_(0.055).add_(log.clamp_(min=0), alpha=_SHOULDER)
    # The straight toe lies below the curve only near black.
    return curve.minimum(size.mul_(12.92)).copysign_(linear)


def display_to_linear(display: Tensor) -> Tensor:
    """The inverse of `linear_to_display`."""
    size = display.abs()
    exponent = ((size.clamp(max=1) + 0.055) / 1.055).log() * 2.4 + (size.clamp(min=1) - 1) / _SHOULDER
    return torch.where(size <= 0.0031308 * 12.92, size / 12.92, exponent.exp()).copysign(display)


def shoulder_to_power(display: Tensor) -> Tensor:
    """Replace the logarithmic shoulder by the power law below it, so that a gain stays a change of exposure."""
    return display.clamp(max=1) + 1.055 * ((display - 1).clamp(min=0) / 1.055).expm1()


def power_to_shoulder(values: Tensor) -> Tensor:
    """The inverse of `shoulder_to_power`."""
    return values.clamp(max=1) + 1.055 * ((values - 1).clamp(min=0) / 1.055).log1p()


def to_display(values: Tensor, space: str) -> Tensor:
    """From "display", "linear" or "log" (Cineon) to the encoding that vidssl works in."""
    return values if space == "display" else in_strips(_log_to_display if space == "log" else linear_to_display, values)


def from_display(display: Tensor, space: str) -> Tensor:
    """The inverse of `to_display`."""
    return (
        display if space == "display" else in_strips(_display_to_log if space == "log" else display_to_linear, display)
    )


def _log_to_display(codes: Tensor) -> Tensor:
    exposure = ((codes * 1023 - _LOG_WHITE) * (math.log(10) / _LOG_DECADE)).exp_()
    return linear_to_display((exposure - _LOG_BLACK) / (1 - _LOG_BLACK))


def _display_to_log(display: Tensor) -> Tensor:
    exposure = (display_to_linear(display) * (1 - _LOG_BLACK) + _LOG_BLACK).clamp(min=1e-6)
    return (exposure.log10() * _LOG_DECADE + _LOG_WHITE) / 1023
