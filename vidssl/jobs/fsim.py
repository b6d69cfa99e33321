"""The feature similarity index, FSIM and FSIMc (Zhang, Zhang, Mou and Zhang 2011), with that paper's constants."""

import math
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional as F

from vidssl.frames import Size, mix_channels, size_of

TO_YIQ = torch.tensor([[0.299, 0.587, 0.114], [0.5959, -0.2746, -0.3213], [0.2115, -0.5227, 0.3112]])
SCHARR = torch.tensor([3.0, 10, 3])[:, None] * torch.tensor([1, 0, -1]) / 16
WAVELENGTHS, ORIENTATIONS = (6, 12, 24, 48), 4
TINY = 1e-7


def fsim(first: Tensor, second: Tensor) -> tuple[float, float]:
    """FSIM and FSIMc of two (3, H, W) pictures from 0 to 1."""
    pair = F.avg_pool2d(torch.stack([first, second]), max(round(min(size_of(first)) / 256), 1))
    luma, in_phase, quadrature = mix_channels(TO_YIQ * 255, pair).unbind(1)
    congruency = torch.stack([_phase_congruency(plane) for plane in luma])
    gradient = torch.hypot(*F.conv2d(luma[:, None], torch.stack([SCHARR, SCHARR.T])[:, None], padding=1).unbind(1))
    weight = congruency.amax(0)
    grey = _likeness(congruency, 0.85) * _likeness(gradient, 160) * weight
    colour = (_likeness(in_phase, 200) * _likeness(quadrature, 200)).abs() ** 0.03
    return float(grey.sum() / weight.sum()), float((grey * colour).sum() / weight.sum())


def _likeness(pair: Tensor, floor: float) -> Tensor:
    return (2 * pair[0] * pair[1] + floor) / (pair.square().sum(0) + floor)


def _phase_congruency(plane: Tensor) -> Tensor:
    """Kovesi's: how far the scales agree in phase, beyond what noise explains, over their total amplitude."""
    spectrum, energy, amplitude = torch.fft.fft2(plane), torch.full_like(plane, TINY), torch.full_like(plane, TINY)
    for filters, noise_gain in _filter_bank(size_of(plane)):
        responses = torch.fft.ifft2(spectrum * filters)
        even, odd = responses.real.contiguous(), responses.imag.contiguous()
        lengths, all_even, all_odd = torch.hypot(even, odd), even.sum(0), odd.sum(0)
        length = torch.hypot(all_even, all_odd)
        astray = (even * all_odd - odd * all_even).abs_().sum(0) / (length + TINY)
        # Most of the finest scale's response is noise, whose energy has Rayleigh's distribution.
        mode = lengths[0].median() * noise_gain
        threshold = mode * (math.sqrt(math.pi / 2) + 2 * math.sqrt(2 - math.pi / 2)) / 1.7
        energy += (length - astray - threshold).clamp_(min=0)
        amplitude += lengths.sum(0)
    return energy / amplitude


@lru_cache(maxsize=2)
def _filter_bank(size: Size) -> list[tuple[Tensor, float]]:
    """For each orientation: log-Gabor filters, and the noise energy's mode for each unit of median response."""
    # Kovesi's frequencies reach a half even where a side is odd.
    x, y = (torch.fft.fftfreq(side) * side / (side - side % 2) for side in size)
    radius, angle = torch.hypot(x, y[:, None]), torch.atan2(-x, y[:, None])
    octaves = (radius * torch.tensor(WAVELENGTHS).view(-1, 1, 1)).log()
    rings = (-octaves.square() / (2 * math.log(0.55) ** 2)).exp() / (1 + (radius / 0.45) ** 30)
    bank = []
    for orientation in range(ORIENTATIONS):
        turn = (angle - orientation * math.pi / ORIENTATIONS + math.pi).remainder(math.tau) - math.pi
        filters = rings * (-turn.square() / (2 * (math.pi / ORIENTATIONS / 1.2) ** 2)).exp()
        filters[filters < 1e-12] = 0  # Denormal numbers are slow.
        power = torch.fft.ifft2(filters.sum(0), norm="ortho").real.square().sum()
        bank.append((filters, float(power / (math.log(2) * filters[0].square().sum())) ** 0.5))
    return bank
