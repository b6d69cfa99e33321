import pytest
import torch

from vidssl import color


@pytest.mark.parametrize("weights", [color.BT601, color.BT709, color.BT2020])
def test_ycbcr_round_trip_keeps_colours_outside_the_gamut(weights):
    rgb = torch.rand(2, 3, 5, 7, generator=torch.Generator().manual_seed(0)) * 2 - 0.5
    torch.testing.assert_close(color.ycbcr_to_rgb(*color.rgb_to_ycbcr(rgb, weights), weights), rgb)


def test_red_has_the_ycbcr_of_bt709():
    luma, chroma = color.rgb_to_ycbcr(torch.tensor([1.0, 0, 0]).view(3, 1, 1), color.BT709)
    assert [luma.item(), *chroma.flatten().tolist()] == pytest.approx([0.2126, -0.1146, 0.5], abs=1e-4)


def test_linear_light_is_shown_as_srgb_and_comes_back_from_any_value():
    linear = torch.tensor([-40, -0.2, -1e-4, 0, 1e-6, 0.0031308, 0.18, 1, 1.001, 50, 65504])[:, None]
    display = color.to_display(linear, "linear")
    assert display[6:8, 0].tolist() == pytest.approx([0.4614, 1], abs=1e-4)
    assert (display.diff(dim=0) > 0).all() and display.max() < 6
    torch.testing.assert_close(color.from_display(display, "linear"), linear, rtol=1e-5, atol=0)


def test_every_log_code_comes_back_and_cineon_black_and_white_show_as_such():
    codes = torch.arange(1024.0)[:, None]
    display = color.to_display(codes / 1023, "log")
    assert display[[95, 685], 0].tolist() == pytest.approx([0, 1], abs=1e-5)
    assert torch.equal((color.from_display(display, "log") * 1023).round(), codes)
