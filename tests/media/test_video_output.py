import struct
from fractions import Fraction

import av
import numpy as np
import pytest
import torch
from media_files import decode, drifting_pictures, make_video, noise_frame, plane_arrays, rewrite, scanned

from vidssl.errors import VidsslError
from vidssl.media.reading import open_source

HDR10 = {"colorspace": 9, "color_range": 1, "color_primaries": 9, "color_trc": 16}
MASTERING = "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):max-cll=1000,400"


def codec_and_format(path):
    with av.open(str(path)) as container:
        codec = container.streams.video[0].codec_context.codec
        return codec.canonical_name, next(container.decode(video=0)).format.name


def worst_psnr(first, second):
    first, second = scanned(first), scanned(second)
    pairs = zip(first.read(0, len(first)), second.read(0, len(second)), strict=True)
    return min(-10 * (a.rgb - b.rgb).square().mean().log10() for a, b in pairs)


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt", "options", "expected"),
    [
        ("a.mp4", "libx264", "yuv420p", {}, ("a_new.mp4", "h264", "yuv420p")),
        ("a.mov", "libx265", "yuv420p10le", {}, ("a_new.mov", "hevc", "yuv420p10le")),
        ("a.webm", "libsvtav1", "yuv420p", {}, ("a_new.webm", "av1", "yuv420p")),
        ("a.mov", "prores", "yuv422p10le", {}, ("a_new.mov", "prores", "yuv422p10le")),
        ("a.mov", "prores", "yuva444p10le", {}, ("a_new.mov", "prores", "yuva444p12le")),
        ("a.mxf", "dnxhd", "yuv422p10le", {"profile": "dnxhr_hqx"}, ("a_new.mxf", "dnxhd", "yuv422p10le")),
        ("a.avi", "mpeg4", "yuv420p", {}, ("a_new.mp4", "h264", "yuv420p")),
        ("a.avi", "huffyuv", "yuv422p", {}, ("a_new.mkv", "ffv1", "yuv422p")),
        ("a.mp4", "libx264", "yuv444p", {"qp": "0"}, ("a_new.mkv", "ffv1", "yuv444p")),
    ],
)
def test_the_default_output_stays_in_the_family(tmp_path, name, codec, pix_fmt, options, expected):
    path = make_video(tmp_path / name, drifting_pictures(3, (256, 128)), codec, pix_fmt, options=options)
    output = rewrite(path)
    assert (output.name, *codec_and_format(output)) == expected
    assert worst_psnr(path, output) > 38


@pytest.mark.parametrize("codec", ["h264", "hevc", "av1", "prores", "dnxhr"])
def test_rgb_is_converted_with_the_matrix_that_it_is_tagged_with(tmp_path, codec):
    path = make_video(tmp_path / "a.mkv", drifting_pictures(2, (256, 128)), "ffv1", "bgr0")
    output = rewrite(path, tmp_path / ("b.mkv" if codec == "av1" else "b.mov"), codec=codec)
    assert (decode(output)[0].colorspace, decode(output)[0].color_range) == (1, 1)
    assert worst_psnr(path, output) > 36


def test_quality_sets_the_size(tmp_path):
    path = make_video(tmp_path / "a.mp4")
    sizes = [rewrite(path, tmp_path / f"{q}.mp4", quality=q).stat().st_size for q in ("proxy", "high", "master")]
    assert sizes[0] < sizes[1] < sizes[2]


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv411p", "yuva444p12le", "gray16le", "gbrp16le", "gbrpf32le"])
def test_lossless_comes_back_bit_for_bit(tmp_path, pix_fmt):
    frame, options = noise_frame(pix_fmt, (33, 25)), {"strict": "-2", "level": "4" if "f32" in pix_fmt else "3"}
    path = make_video(tmp_path / "a.mkv", [frame], "ffv1", pix_fmt, options=options)
    for before, after in zip(plane_arrays(frame), plane_arrays(*decode(rewrite(path))), strict=True):
        np.testing.assert_array_equal(after, before)


@pytest.mark.parametrize("pix_fmt", ["bgr0", "bgra"])
def test_packed_rgb_comes_back_bit_for_bit(tmp_path, pix_fmt):
    frame = av.VideoFrame.from_ndarray(np.random.default_rng(0).integers(0, 256, (9, 11, 4), np.uint8), "bgra")
    path = make_video(tmp_path / "a.mkv", [frame], "ffv1", pix_fmt)
    before, after = (decode(file)[0].to_ndarray(format="rgba") for file in (path, rewrite(path)))
    np.testing.assert_array_equal(after, before)


@pytest.mark.parametrize(("pix_fmt", "expected"), [("gray", "yuv444p"), ("yuv420p10le", "yuv420p10le")])
def test_added_colour_leaves_the_luma_plane_bit_exact(tmp_path, pix_fmt, expected):
    frame = noise_frame(pix_fmt)
    source = scanned(make_video(tmp_path / "a.mkv", [frame], "ffv1", pix_fmt))
    red, green, _ = source.luma_weights
    tint = torch.tensor([green, -red, 0]).view(3, 1, 1) / 2
    (written,) = decode(rewrite(source, change=lambda rgb: rgb + tint, colour=True))
    assert written.format.name == expected
    np.testing.assert_array_equal(plane_arrays(written)[0], plane_arrays(frame)[0])
    assert plane_arrays(written)[2].mean() > 0.6 * 2**source.storage.depth


def test_an_enlarged_untagged_picture_is_tagged_with_the_sources_matrix(tmp_path):
    (frame,) = decode(rewrite(make_video(tmp_path / "a.mp4", drifting_pictures(1, (640, 16))), scale=2))
    assert (frame.width, frame.colorspace) == (1280, 6)


@pytest.mark.parametrize("codec", ["hevc", "h264", "av1"])
def test_hdr10_keeps_its_tags_and_mastering_data(tmp_path, codec):
    pictures, options = drifting_pictures(2, (64, 64)), {"x265-params": MASTERING}
    path = make_video(tmp_path / "a.mp4", pictures, "libx265", "yuv420p10le", options=options, **HDR10)
    before, after = decode(path)[0], decode(rewrite(path, codec=codec))[0]
    assert {name: getattr(after, name) for name in HDR10} == HDR10
    assert bytes(after.side_data["CONTENT_LIGHT_LEVEL"]) == bytes(before.side_data["CONTENT_LIGHT_LEVEL"])
    old, new = (np.frombuffer(f.side_data["MASTERING_DISPLAY_METADATA"], np.int32)[:20] for f in (before, after))
    np.testing.assert_allclose(new[::2] / new[1::2], old[::2] / old[1::2], atol=1e-4)


def test_prores_keeps_the_mastering_data_of_its_container(tmp_path):
    path = make_video(tmp_path / "a.mov", 1, "prores", "yuv422p10le", **HDR10)
    movie, light = bytearray(path.read_bytes()), struct.pack(">I4s2H", 12, b"clli", 1000, 400)
    header = movie.rindex(b"moov")
    for parent in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"apcn"):
        at = movie.index(parent, header) - 4
        struct.pack_into(">I", movie, at, struct.unpack_from(">I", movie, at)[0] + len(light))
    at = movie.index(b"colr", header) - 4
    path.write_bytes(movie[:at] + light + movie[at:])
    (frame,) = decode(rewrite(path, scale=2))
    assert (frame.width, struct.unpack("2I", frame.side_data["CONTENT_LIGHT_LEVEL"])) == (128, (1000, 400))


def test_mastering_data_that_cannot_be_carried_is_named(tmp_path):
    notices = []
    path = make_video(tmp_path / "a.mp4", 1, "libx265", "yuv420p10le", options={"x265-params": MASTERING}, **HDR10)
    assert decode(rewrite(path, codec="prores", notices=notices))[0].color_trc == 16
    assert "HDR10 mastering data" in notices[0]


@pytest.mark.parametrize(
    ("name", "codec"), [("b.mp4", "h264"), ("b.mov", "prores"), ("b.mkv", "ffv1"), ("b.mkv", "prores")]
)
def test_rotation_and_pixel_aspect_are_carried(tmp_path, name, codec):
    path = make_video(
        tmp_path / "a.mp4",
        sample_aspect_ratio=Fraction(32, 27),
        prepare=lambda _, stream: stream.set_display_rotation(90, hflip=True),
    )
    output = rewrite(path, tmp_path / name, codec=codec)
    with av.open(str(output)) as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.width, stream.codec_context.height) == (64, 48)
        assert stream.sample_aspect_ratio == Fraction(32, 27)
    assert open_source(output).pixel_aspect == Fraction(27, 32)
    assert worst_psnr(path, output) > 35


def test_chroma_siting_is_read_and_kept(tmp_path):
    path = make_video(tmp_path / "a.mp4", options={"chroma_sample_location": "topleft"})
    assert open_source(rewrite(path)).facts.signal.siting == "topleft"


def test_an_odd_size_is_kept_by_giving_up_subsampling(tmp_path):
    path = make_video(tmp_path / "a.mkv", drifting_pictures(1, (33, 25)), "ffv1")
    (frame,) = decode(rewrite(path, tmp_path / "b.mp4"))
    assert (frame.width, frame.height, frame.format.name) == (33, 25, "yuv444p")


def test_webm_alpha_is_carried(tmp_path):
    frame = noise_frame("yuva420p")
    plane_arrays(frame)[3][:] = 77
    output = rewrite(make_video(tmp_path / "a.webm", [frame], "libvpx-vp9", "yuva420p"))
    assert next(scanned(output).read(0, 1)).alpha.mean() == pytest.approx(77 / 255, abs=0.01)


def test_alpha_is_enlarged_and_never_dropped_unasked(tmp_path):
    frame = noise_frame("yuva444p")
    plane_arrays(frame)[3][:] = np.repeat([0, 255], 16)
    path = make_video(tmp_path / "a.mkv", [frame], "ffv1", "yuva444p")
    alpha = plane_arrays(*decode(rewrite(path, scale=2)))[3]
    assert alpha.shape == (48, 64) and (alpha[:, :28] == 0).all() and (alpha[:, 36:] == 255).all()
    with pytest.raises(VidsslError, match="alpha channel"):
        rewrite(path, tmp_path / "b.mp4")
