import av
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from media_files import noise_frame, plane_arrays

from vidssl.color import BT709, ycbcr_to_rgb
from vidssl.frames import pool
from vidssl.media.orientation import Orientation
from vidssl.media.pictures import Picture, Tinted
from vidssl.media.pixel_layout import PixelLayout
from vidssl.media.video_pixels import VideoPixels
from vidssl.media.video_signal import MATRICES, Signal

FORMATS = [
    *("yuv420p", "yuv422p", "yuv444p", "yuv411p", "yuv410p", "yuv440p", "yuva420p", "gray", "gbrp", "gbrap"),
    *("yuv420p10le", "yuv422p10le", "yuva444p12le", "yuv420p16le", "yuv444p16le", "gray12le", "gbrp10le", "gbrap16le"),
]


def layout_of(name):
    return PixelLayout.holding(av.VideoFormat(name))


@pytest.mark.parametrize("pix_fmt", FORMATS)
@pytest.mark.parametrize("full_range", [False, True])
@settings(max_examples=6, derandomize=True, deadline=None, database=None)
@given(
    size=st.tuples(st.integers(1, 21), st.integers(6, 21)),
    siting=st.sampled_from(["left", "center", "topleft"]),
    interlaced=st.booleans(),
    seed=st.integers(0, 99),
)
def test_planes_survive_the_trip_through_rgb(pix_fmt, full_range, size, siting, interlaced, seed):
    planes = plane_arrays(noise_frame(pix_fmt, size, seed))
    assert layout_of(pix_fmt).name == pix_fmt
    for matrix in MATRICES:
        signal = Signal(layout_of(pix_fmt), matrix, full_range, siting, interlaced)
        for before, after in zip(planes, signal.to_planes(signal.to_rgb(planes), signal.to_alpha(planes)), strict=True):
            np.testing.assert_array_equal(after, before)


@pytest.mark.parametrize(
    ("pix_fmt", "matrix", "full_range", "codes"),
    [
        ("yuv444p", 1, False, [63, 102, 240]),
        ("yuv444p", 6, False, [81, 90, 240]),
        ("yuv444p", 6, True, [76, 85, 255]),
        ("yuv444p10le", 1, False, [250, 409, 960]),
        ("yuv444p10le", 9, False, [294, 387, 960]),
        ("gbrp", 0, True, [0, 0, 255]),
    ],
)
def test_red_has_the_codes_of_the_standards(pix_fmt, matrix, full_range, codes):
    planes = Signal(layout_of(pix_fmt), matrix, full_range).to_planes(torch.tensor([1.0, 0, 0]).view(3, 1, 1), None)
    assert [plane.item() for plane in planes] == codes


@pytest.mark.parametrize(("siting", "across", "down"), [("left", 0, 0.5), ("center", 0.5, 0.5), ("topleft", 0, 0)])
def test_chroma_is_taken_where_it_is_sited(siting, across, down):
    y, x = torch.meshgrid(torch.arange(16.0), torch.arange(16.0), indexing="ij")
    full = Signal(layout_of("yuv444p16le"), 1, True)
    ramps = [np.full((16, 16), 30_000), (30_000 + 100 * x).numpy(), (30_000 + 100 * y).numpy()]
    _, cb, cr = Signal(layout_of("yuv420p16le"), 1, True, siting).to_planes(full.to_rgb(ramps), None)
    assert (cb[4, 4], cr[4, 4]) == (30_800 + 100 * across, 30_800 + 100 * down)


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv422p10le", "yuva444p"])
@pytest.mark.parametrize("siting", ["left", "center", "topleft"])
@pytest.mark.parametrize("reduction", [1, 2, 3, 4])
def test_a_tinted_picture_is_stored_as_its_rgb_would_be(pix_fmt, siting, reduction):
    signal, under = Signal(layout_of(pix_fmt), 1, False, siting), Picture(0, torch.rand(3, 47, 61))
    y, x = torch.meshgrid(torch.arange(47.0), torch.arange(61.0), indexing="ij")
    chroma = pool(torch.stack([x - 30, y - 23]) / 64, reduction)
    tinted = Tinted(under, BT709, ycbcr_to_rgb(torch.zeros_like(chroma[:1]), chroma, BT709), reduction)
    direct, through_rgb = signal.to_planes(tinted, None), signal.to_planes(tinted.rgb(tinted.device), None)
    for plane, expected in zip(direct, through_rgb, strict=True):
        assert plane.shape == expected.shape
        np.testing.assert_allclose(plane[5:-5, 5:-5], expected[5:-5, 5:-5].astype(int), atol=1)
        assert abs(np.mean(plane[5:-5, 5:-5] - expected[5:-5, 5:-5].astype(int))) < 0.2


@pytest.mark.parametrize("flipped", [(), (-1,)])
@pytest.mark.parametrize(("pix_fmt", "full_range"), [("yuv420p", False), ("yuv420p", True), ("yuv420p10le", False)])
def test_luma_is_handed_on_only_where_its_codes_mean_the_same(pix_fmt, full_range, flipped):
    stored, wanted = Signal(layout_of("yuv420p"), 1, False), Signal(layout_of(pix_fmt), 1, full_range)
    planes = plane_arrays(noise_frame("yuv420p"))
    under = Picture(0, VideoPixels(planes, stored, "display", Orientation(flipped=flipped), None))
    luma = wanted.to_planes(Tinted(under, BT709, torch.zeros(3, 24, 32), 1), None)[0]
    np.testing.assert_allclose(luma, wanted.to_planes(under.rgb, None)[0].astype(int), atol=1)
    assert (luma is planes[0]) == (wanted == stored and not flipped)


@pytest.mark.parametrize(
    ("packed", "planar"),
    [
        ("bgr0", "gbrp"),
        ("nv12", "yuv420p"),
        ("p010le", "yuv420p10le"),
        ("uyvy422", "yuv422p"),
        ("rgba64be", "gbrap16le"),
    ],
)
def test_packed_formats_have_a_planar_layout(packed, planar):
    assert layout_of(packed).name == planar
