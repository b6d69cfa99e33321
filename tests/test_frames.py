import pytest
import torch
from torch.nn import functional as F

from vidssl import frames
from vidssl.frames import box_blur, in_strips, pool, quick_warp, resize, warp

PICTURES = torch.rand(2, 3, 24, 36, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("size", [(72, 48), (108, 72), (144, 96), (216, 144), (18, 12), (12, 8), (50, 31), (72, 72)])
def test_resizing_agrees_with_torch_away_from_the_edges(size, mode):
    rim = max(2 * size[0] // 36, 1)
    expected = F.interpolate(PICTURES, size[::-1], mode=mode, antialias=True)
    resized = resize(PICTURES, size, mode)
    torch.testing.assert_close(resized[..., rim:-rim, rim:-rim], expected[..., rim:-rim, rim:-rim], atol=1e-4, rtol=0)
    torch.testing.assert_close(resize(torch.ones_like(PICTURES), size, mode), torch.ones_like(expected))


@pytest.mark.parametrize("factor", [2, 5, 8, 30, 40])
def test_pooling_takes_the_mean_of_partial_blocks_too(factor):
    torch.testing.assert_close(pool(PICTURES, factor), F.avg_pool2d(PICTURES, factor, ceil_mode=True))


def test_a_box_blur_repeats_the_edges():
    torch.testing.assert_close(box_blur(PICTURES, 2), F.avg_pool2d(F.pad(PICTURES, (2,) * 4, "replicate"), 5, 1))


@pytest.mark.parametrize("pixels", [(0, 0), (2, -1), (0.5, 0), (-1.5, 0.5)])
def test_a_quick_warp_is_bicubic_at_whole_and_half_pixels(pixels):
    flow = (2 * torch.tensor(pixels) / torch.tensor([36, 24])).view(1, 2, 1, 1).expand(2, 2, 12, 18)
    difference = quick_warp(PICTURES, flow) - warp(PICTURES, flow, "bicubic")
    assert difference[..., 4:-4, 4:-4].abs().max() < 1e-4


@pytest.mark.parametrize("threads", [2, 5, 16])
def test_a_warp_does_not_depend_on_the_threads(monkeypatch, threads):
    flow = PICTURES[:1, :2] - 0.5
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    assert warp(PICTURES[:1], flow, "bicubic").equal(warp(PICTURES, flow.expand(2, -1, -1, -1), "bicubic")[:1])


def test_strips_of_two_sizes_stay_level(monkeypatch):
    monkeypatch.setattr(frames, "STRIP_PIXELS", 15 * 36)
    heights = []

    def work(large, small):
        heights.append(large.shape[-2])
        return pool(large, 3) - small

    assert in_strips(work, PICTURES, pool(PICTURES, 3)).equal(torch.zeros(2, 3, 8, 12)) and heights == [15, 9]
