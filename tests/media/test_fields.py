import av
import numpy as np
import pytest
import torch
from media_files import decode, frame_times, make_video, noise_frame, plane_arrays, rewrite, scanned

from vidssl.errors import VidsslError
from vidssl.media.reading import open_source


def interlaced(path, frames, order):
    return make_video(path, frames, "ffv1", filters=[f"setfield={order}"], options={"level": "3"})


def flat_fields(count):
    """Top fields are dark and blue, bottom fields bright and red."""
    frames = [av.VideoFrame(32, 24, "yuv420p") for _ in range(count)]
    for frame in frames:
        for plane, codes in zip(plane_arrays(frame), [(60, 180), (170, 100), (110, 170)], strict=True):
            plane[0::2], plane[1::2] = codes
    return frames


@pytest.mark.parametrize(("order", "dark"), [("tff", 0), ("bff", 1)])
def test_each_picture_and_thumbnail_holds_one_field_alone(tmp_path, order, dark):
    source = open_source(interlaced(tmp_path / "a.mkv", flat_fields(2), order))
    thumbnails = list(source.scan((8, 6)))
    assert (len(source), source.frame_number(3)) == (4, 1)
    for picture in source.read(1, 4):
        assert picture.rgb.shape == (3, 24, 32) and picture.rgb.std(dim=(1, 2)).max() < 1e-5
        assert (picture.rgb.mean() < 0.5) == (picture.index % 2 == dark)
        np.testing.assert_allclose(thumbnails[picture.index][3, 4], picture.rgb[:, 0, 0] * 255, atol=3)


@pytest.mark.parametrize("order", ["tff", "bff"])
def test_fields_are_woven_back_exactly(tmp_path, order):
    frames = [noise_frame("yuv420p", (32, 22), seed) for seed in range(2)]
    written = decode(rewrite(interlaced(tmp_path / "a.mkv", frames, order)))
    assert [frame.to_ndarray().tobytes() for frame in written] == [frame.to_ndarray().tobytes() for frame in frames]


@pytest.mark.parametrize(("order", "name"), [("tff", "top first"), ("bff", "bottom first")])
@pytest.mark.parametrize(("codec", "file"), [("h264", "b.mp4"), ("prores", "b.mov"), ("ffv1", "b.mkv")])
def test_field_order_is_kept(tmp_path, order, name, codec, file):
    output = rewrite(interlaced(tmp_path / "a.mkv", flat_fields(2), order), tmp_path / file, codec=codec)
    assert open_source(output).describe()["fields"] == name


def test_a_codec_without_fields_is_refused(tmp_path):
    with pytest.raises(VidsslError, match="cannot keep the fields"):
        rewrite(interlaced(tmp_path / "a.mkv", flat_fields(1), "tff"), codec="av1")


def test_deinterlacing_says_so_reads_alike_from_anywhere_and_writes_at_field_rate(tmp_path):
    notices = []
    path = interlaced(tmp_path / "a.mkv", [noise_frame("yuv420p", seed=seed) for seed in range(4)], "bff")
    source = scanned(path, deinterlace=True, notice=notices.append)
    assert "deinterlaced to 50" in notices[0]
    for picture in list(source.read(0, 8)):
        assert torch.equal(picture.rgb, next(source.read(picture.index, picture.index + 1)).rgb)
    output = rewrite(source)
    assert [time * 50 for time in frame_times(output)] == list(range(8))
    assert open_source(output).pictures_per_frame == 1
    np.testing.assert_array_equal(plane_arrays(decode(output)[2])[0][1::2], plane_arrays(decode(path)[1])[0][1::2])
