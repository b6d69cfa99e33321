"""How alike two pictures are. Each is (3, H, W), display-encoded, 0 to 1."""

import math

import cv2
import torch
from torch import Tensor

from vidssl.color import display_to_linear

SSIM_WINDOW, SSIM_SIGMA = 11, 1.5
# Colour differences take some eighty operations, which are quicker on strips that stay in the cache.
STRIP_PIXELS = 2**16
# sRGB to XYZ, each row over that of the D65 white.
_TO_XYZ = torch.tensor([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
_TO_XYZ /= _TO_XYZ.sum(1, keepdim=True)


def error_to_psnr(mean_squared_error: float) -> float:
    """In dB. Equal pictures get 100, since JSON has no infinity."""
    return -10 * math.log10(max(mean_squared_error, 1e-10))


def ssim(first: Tensor, second: Tensor) -> float:
    """Wang et al. 2004, averaged over the channels and over the windows that lie wholly inside."""
    rim = SSIM_WINDOW // 2

    def local_mean(plane: Tensor) -> Tensor:
        blurred = cv2.GaussianBlur(plane.numpy(), (SSIM_WINDOW, SSIM_WINDOW), SSIM_SIGMA)
        return torch.from_numpy(blurred)[rim:-rim, rim:-rim]

    total = 0.0
    for x, y in zip(first.contiguous(), second.contiguous(), strict=True):
        mean_x, mean_y = local_mean(x), local_mean(y)
        product, squares = mean_x * mean_y, mean_x.square().addcmul_(mean_y, mean_y)
        covariance, variances = local_mean(x * y) - product, local_mean(x.square().addcmul_(y, y)) - squares
        alike = (2 * product + 0.01**2) * (2 * covariance + 0.03**2)
        total += float((alike / ((squares + 0.01**2) * (variances + 0.03**2))).mean())
    return total / len(first)


def delta_e(first: Tensor, second: Tensor) -> float:
    """The mean CIEDE2000 difference, taking the pictures as sRGB."""
    strips = zip(first.flatten(1).split(STRIP_PIXELS, 1), second.flatten(1).split(STRIP_PIXELS, 1), strict=True)
    total = sum(float(_ciede2000(*_rgb_to_lab(torch.stack(pair))).sum()) for pair in strips)
    return total / first[0].numel()


def _rgb_to_lab(rgb: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    xyz = _TO_XYZ @ display_to_linear(rgb)
    knee = 6 / 29
    cube_root = xyz.clamp(min=knee**3).log_().div_(3).exp_()
    x, y, z = cube_root.add_(xyz.sub_(knee**3).clamp_(max=0), alpha=1 / (3 * knee**2)).unbind(1)
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def _vividness(chroma: Tensor) -> Tensor:
    seventh = chroma**3 * chroma**3 * chroma
    return (seventh / (seventh + 25.0**7)).sqrt_()


def _ciede2000(lightness: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """Each argument is (2, N): the two colours of each pixel."""
    a = a * (1.5 - 0.5 * _vividness((a * a + b * b).sqrt_().mean(0)))
    chroma, hue = (a * a + b * b).sqrt_(), torch.atan2(b, a)
    turn = (hue[1] - hue[0] + math.pi).remainder_(math.tau).sub_(math.pi)
    mean_hue, mean_chroma = (hue[0] + turn / 2).remainder_(math.tau), chroma.mean(0)
    hue_weight = torch.ones_like(mean_hue)
    for gain, multiple, degrees in ((-0.17, 1, -30), (0.24, 2, 0), (0.32, 3, 6), (-0.20, 4, -63)):
        hue_weight.add_((multiple * mean_hue + math.radians(degrees)).cos_(), alpha=gain)
    from_middle = (lightness.mean(0) - 50).square_()
    by_lightness = (lightness[1] - lightness[0]) / (1 + 0.015 * from_middle / (20 + from_middle).sqrt_())
    by_chroma = (chroma[1] - chroma[0]) / (1 + 0.045 * mean_chroma)
    by_hue = 2 * (chroma[0] * chroma[1]).sqrt_() * (turn / 2).sin_() / (1 + 0.015 * mean_chroma * hue_weight)
    # The clamp keeps the exponential clear of denormal numbers, which are slow.
    blueness = ((mean_hue.rad2deg() - 275) / 25).square_().clamp_(max=30).neg_().exp_()
    rotation = -2 * _vividness(mean_chroma) * (math.radians(60) * blueness).sin_()
    return (by_lightness**2 + by_chroma**2 + by_hue**2 + rotation * by_chroma * by_hue).clamp_(min=0).sqrt_()
