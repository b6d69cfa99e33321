"""What each task learns about the degradation from its references."""

import numpy as np
import pytest
import torch
from footage_files import CPU, texture
from torch.nn import functional as F

from vidssl.color import BT709
from vidssl.frames import power
from vidssl.media.pictures import Picture
from vidssl.tasks.colorize import Colorize
from vidssl.tasks.moments import Moment, Pair
from vidssl.tasks.shrinking import fit_taps, shrink
from vidssl.tasks.task import Brief
from vidssl.tasks.tone import fit_tone

SIZE = 192, 144
EVERYWHERE = torch.ones(1, 1, *SIZE[::-1])


def picture(seed):
    return torch.from_numpy(texture(SIZE, seed)).permute(2, 0, 1)[None].contiguous()


def colorize_fitted_to(grey, colour):
    task = Colorize(Brief(CPU, SIZE))
    task.fit([Pair(0, grey.expand(-1, 3, -1, -1), colour, EVERYWHERE)])
    return task


@pytest.mark.parametrize("seed", range(5))
def test_the_recipe_of_the_grey_is_found(seed):
    weights = torch.from_numpy(np.random.default_rng(seed).dirichlet([2, 2, 2])).float()
    colour = picture(seed)
    task = colorize_fitted_to((colour * weights.view(3, 1, 1)).sum(1, keepdim=True), colour)
    torch.testing.assert_close(task.fitted["luma_weights"], weights, atol=0.005, rtol=0)


def test_repainted_brightness_leaves_the_usual_recipe():
    task = colorize_fitted_to(picture(1).mean(1, keepdim=True), picture(0))
    torch.testing.assert_close(task.fitted["luma_weights"], torch.tensor(BT709))


@pytest.mark.parametrize("seed", range(3))
def test_any_colour_keeps_the_luma_and_stays_in_range(seed):
    rng = torch.Generator().manual_seed(seed)
    grey = torch.rand(EVERYWHERE.shape, generator=rng).mul(1.2).sub(0.1).clamp(0, 1)
    task = colorize_fitted_to(grey, picture(0))
    moment = Moment(Picture(0, grey[0].expand(3, -1, -1)), grey, (None, None))
    rgb = task.compose(moment, torch.randn(1, 2, *SIZE[::-1], generator=rng) / 4).rgb(grey.device)[None]
    torch.testing.assert_close((rgb * torch.tensor(BT709).view(3, 1, 1)).sum(1, keepdim=True), grey, atol=1e-5, rtol=0)
    assert rgb.min() > -1e-4 and rgb.max() < 1 + 1e-4 and rgb.std(1).mean() > 0.1


@pytest.mark.parametrize("seed", range(3))
def test_a_tone_fitted_through_noise_holds_for_another_picture(seed):
    rng = torch.Generator().manual_seed(seed)
    gains, gamma = 0.15 + torch.rand(3, 1, 1, generator=rng) / 5, 0.8 + seed / 4
    noise = torch.randn(1, 3, *SIZE[::-1], generator=rng) * 0.008
    tone = fit_tone(picture(0) ** gamma * gains + noise, picture(0), EVERYWHERE)
    assert power(tone(picture(1) ** gamma * gains) - picture(1)).mean().sqrt() < 0.01


@pytest.mark.parametrize("curve", [lambda x: x**0.5, lambda x: x * x * (3 - 2 * x)], ids=["concave", "contrasty"])
def test_a_tone_keeps_black_and_goes_on_rising_past_what_it_saw(curve):
    scene = 0.25 + 0.7 * picture(0)
    tone = fit_tone(scene * 0.3, curve(scene), EVERYWHERE)
    ramp = tone(torch.linspace(0, 1, 50).expand(1, 3, 1, -1).contiguous())[0, :, 0]
    assert ramp[:, 0].max() < 0.02 and ramp[:, 15:].diff().min() > 0


@pytest.mark.parametrize("mode", ["bicubic", "bilinear"])
@pytest.mark.parametrize("scale", [2, 3, 4])
def test_the_shrinking_filter_is_found(scale, mode):
    def small(large):
        return F.interpolate(large, scale_factor=1 / scale, mode=mode, antialias=True)

    taps = fit_taps([(picture(0), small(picture(0)), EVERYWHERE)], scale)
    assert (shrink(picture(1), taps.tolist()) - small(picture(1)))[..., 2:-2, 2:-2].abs().max() < 0.003
