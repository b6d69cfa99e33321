import pytest
import torch
from torch.nn import functional as F

from vidssl.frames import pool, power
from vidssl.networks.evidence import Answer, Evidence
from vidssl.settings import load_settings
from vidssl.training.tcr import consistency_tiles, random_transform
from vidssl.training.tiles import label_picture

SIDE = 24
EXACT = load_settings("standard", "denoise", {"tcr": {"rotation": 0, "zoom": 0, "shift": 5}}).tcr
RESAMPLING = EXACT.model_copy(update={"rotation": 30, "zoom": 0.2})


def tcr_loss(function, small, settings, seed):
    transform = random_transform(len(small), SIDE, settings, 8, torch.Generator().manual_seed(seed))
    evidence = Evidence(function(Evidence(small, small)), small)
    tiles = consistency_tiles(label_picture(evidence, evidence.fine), answering(function)(evidence), transform)
    kept, missed = tiles.terms[:, :1], power(function(tiles.evidence) - tiles.label)
    assert kept.mean() > 0.3
    return float((pool(missed, missed.shape[-1] // SIDE) * kept).mean())


def answering(function):
    return lambda evidence: Answer(function(evidence), torch.zeros_like(evidence.coarse[:, :1]))


def noise(seed):
    return torch.rand(6, 3, SIDE, SIDE, generator=torch.Generator().manual_seed(seed))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("scale", [1, 2, 3, 4])
def test_the_loss_is_zero_for_an_equivariant_function_and_positive_otherwise(scale, seed):
    def equivariant(evidence):
        return F.interpolate(evidence.coarse.square(), scale_factor=scale)

    def knows_where_it_is(evidence):
        return equivariant(evidence) + torch.linspace(0, 1, SIDE * scale)

    assert tcr_loss(equivariant, noise(seed), EXACT, seed) == 0
    assert tcr_loss(knows_where_it_is, noise(seed), EXACT, seed) > 1e-3


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("scale", [1, 2, 3, 4])
def test_rotation_and_zoom_agree_between_scales_to_a_fraction_of_a_pixel(scale, seed):
    # Interpolation reproduces a slope exactly, so whatever remains is misalignment.
    slope = (torch.arange(SIDE) + 2.0 * torch.arange(SIDE)[:, None]).expand(6, 1, SIDE, SIDE)

    def enlarge(evidence):
        return F.interpolate(evidence.coarse, scale_factor=scale, mode="bilinear")

    def enlarge_off_centre(evidence):
        return enlarge(evidence).roll(1, -1)

    assert tcr_loss(enlarge, slope, RESAMPLING, seed) < 1e-6
    assert tcr_loss(enlarge_off_centre, slope, RESAMPLING, seed) > 1e-3
