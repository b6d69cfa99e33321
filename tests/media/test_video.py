import gc
import random
import struct
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np
import pytest
import torch
from media_files import decode, drifting_pictures, make_video, scanned

from vidssl import color
from vidssl.errors import VidsslError
from vidssl.media import seeking
from vidssl.media.options import ReadOptions
from vidssl.media.reading import open_source


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("open_gop.mp4", "libx264", {"g": "8", "x264-params": "open-gop=1"}),
        ("broadcast.ts", "mpeg2video", {"g": "6", "bf": "2"}),
        ("coded_order.avi", "libx264", {"g": "8"}),
        ("unstamped.h264", "libx264", {"g": "8"}),
        ("intra.mkv", "ffv1", {"g": "1"}),
    ],
)
def test_any_range_reads_exactly_from_several_threads(tmp_path, no_cache, name, codec, options):
    path = make_video(tmp_path / name, 40, codec, options=options)
    source = scanned(path)
    truth = [(torch.tensor(frame.to_ndarray()[:48]) - 16.0) / 219 for frame in decode(path)]
    assert (len(source), source.damage) == (40, None)

    def check(start):
        for index, picture in zip(range(start, start + 3), source.read(start, start + 3), strict=True):
            assert picture.index == index
            torch.testing.assert_close(color.rgb_to_luma(picture.rgb, source.luma_weights)[0], truth[index])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(check, random.Random(0).sample(range(38), 38)))


def test_reading_on_decodes_each_frame_once_and_a_late_frame_is_sought(tmp_path, monkeypatch):
    video = make_video(tmp_path / "clip.mp4", 60, options={"g": "30", "sc_threshold": "0"})
    short, source = scanned(video), open_source(video)
    source.recall(short.findings())
    decoded, conform = [], seeking.conform
    monkeypatch.setattr(seeking, "conform", lambda frame, facts: decoded.append(frame) or conform(frame, facts))
    assert len(list(short.read(0, 60))) == 60 and not decoded  # The scan has kept them.
    next(source.read(31, 32))
    assert len(decoded) == 2
    for start in range(0, 51, 5):
        list(source.read(start, start + 10))
    assert len(decoded) == 60


@pytest.mark.parametrize(
    ("size", "tags", "options", "weights", "white"),
    [
        ((720, 576), {}, {}, color.BT601, 1),
        ((1280, 16), {}, {}, color.BT709, 1),
        ((64, 48), {"colorspace": 9, "color_range": 2}, {}, color.BT2020, 235 / 255),
        ((64, 48), {"colorspace": 1, "color_range": 1}, {"matrix": "bt601", "range": "full"}, color.BT601, 235 / 255),
    ],
)
def test_matrix_and_range_follow_overrides_then_tags_then_size(tmp_path, size, tags, options, weights, white):
    planes = np.stack([np.full(size[::-1], code, np.uint8) for code in (235, 128, 128)])
    frame = av.VideoFrame.from_ndarray(planes, "yuv444p")
    source = scanned(make_video(tmp_path / "a.mkv", [frame], "ffv1", "yuv444p", **tags), ReadOptions(**options))
    assert source.luma_weights == weights
    assert next(source.read(0, 1)).rgb.mean() == pytest.approx(white, abs=1e-5)


@pytest.mark.parametrize(("pix_fmt", "tags"), [("yuv420p", {"colorspace": 1, "color_range": 2}), ("bgr0", {})])
def test_thumbnails_look_like_the_pictures(tmp_path, pix_fmt, tags):
    source = open_source(make_video(tmp_path / "a.mkv", 2, "ffv1", pix_fmt, **tags))
    thumbnail = list(source.scan((32, 24)))[1]
    shrunk = torch.nn.functional.avg_pool2d(next(source.read(1, 2)).rgb, 2).permute(1, 2, 0) * 255
    assert np.abs(thumbnail - shrunk.numpy()).mean() < 4


@pytest.mark.parametrize(("degrees", "mirror"), [(90, False), (-90, False), (180, False), (0, True), (90, True)])
def test_pictures_and_thumbnails_are_upright(tmp_path, degrees, mirror):
    (stored,) = drifting_pictures(1)
    path = make_video(
        tmp_path / "a.mkv", [stored], "ffv1", "bgr0", prepare=lambda _, s: s.set_display_rotation(degrees, mirror)
    )
    upright = np.rot90(stored, degrees // 90)[:, :: -1 if mirror else 1]
    source = open_source(path)
    assert source.size == upright.shape[1::-1]
    np.testing.assert_array_equal(*source.scan(source.size), upright)
    np.testing.assert_array_equal((next(source.read(0, 1)).rgb.permute(1, 2, 0) * 255).round(), upright)


def test_rows_stored_from_the_bottom_up_are_read(tmp_path, no_cache):
    (stored,) = drifting_pictures(1)
    path = make_video(tmp_path / "a.avi", [stored], "rawvideo", "bgr24")
    # FFmpeg writes a negative height, for rows from the top down; Windows tools write a positive one.
    path.write_bytes(path.read_bytes().replace(struct.pack("<2i", 64, -48), struct.pack("<2i", 64, 48)))
    assert decode(path)[0].planes[0].line_size < 0
    np.testing.assert_array_equal((next(scanned(path).read(0, 1)).rgb.permute(1, 2, 0) * 255).round(), stored[::-1])


def test_describe_names_codec_colour_and_tracks(tmp_path):
    facts = open_source(make_video(tmp_path / "a.mkv", sounds=["flac"], colorspace=9, color_trc=18)).describe()
    assert facts["codec"] == "h264 (High)" and facts["other tracks"] == "audio track 1 (flac, deu)"
    assert "bt2020 matrix, limited" in facts["colour"] and "arib_std_b67" in facts["colour"]


def test_fps_is_refused_for_video(tmp_path):
    with pytest.raises(VidsslError, match="only with sequences"):
        open_source(make_video(tmp_path / "a.mp4"), ReadOptions(fps=Fraction(30)))


def test_a_decoder_that_is_dropped_does_not_wait_for_the_collector(tmp_path, no_cache):
    source = scanned(make_video(tmp_path / "a.mp4", 30))

    def decoders():
        return sum(type(each) is av.VideoCodecContext for each in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        before = decoders()
        for number in range(29, 0, -3):
            next(source.read(number, number + 1))
        assert 0 < decoders() - before <= 3
    finally:
        gc.enable()
